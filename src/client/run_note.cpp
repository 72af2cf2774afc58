#include "client/run_note.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <tuple>

#include "base/error.hpp"

namespace leasehold::client {
namespace {

// The file holds a byte for each mark, and then the time of the start. Nothing makes it grow.
constexpr off_t kStartOffset = 8;

std::string note_path(const std::string& directory) { return directory + "/command"; }

}  // namespace

RunNote RunNote::begin(const std::string& directory) {
  mkdir(directory.c_str(), S_IRWXU | S_IRWXG);  // any failure that matters shows below
  const std::string path = note_path(directory);
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  Fd file{open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  const Instant now = BootClock::now();
  if (!file || flock(file.get(), LOCK_EX) != 0 ||
      pwrite(file.get(), &now, sizeof now, kStartOffset) != sizeof now ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    throw Error("cannot write in {}: {}; --state-dir must be writable, as an emptyDir is",
                directory, errno_text());
  }
  return RunNote{std::move(file)};
}

std::optional<RunNote> RunNote::find(const std::string& directory) {
  const std::string path = note_path(directory);
  Fd file{open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW)};
  if (file ? flock(file.get(), LOCK_SH | LOCK_NB) == 0 : errno == ENOENT) return std::nullopt;
  if (errno != EWOULDBLOCK) throw Error("cannot read {}: {}", path, errno_text());
  return RunNote{std::move(file)};
}

Duration RunNote::age() const {
  Instant start;
  if (pread(file_.get(), &start, sizeof start, kStartOffset) != sizeof start) {
    throw Error("the note in --state-dir is damaged; let nothing else write there");
  }
  return BootClock::now() - start;
}

bool RunNote::has(Mark mark) const {
  char is_set = 0;
  return pread(file_.get(), &is_set, 1, static_cast<off_t>(mark)) == 1 && is_set != 0;
}

void RunNote::add(Mark mark) const {
  const char is_set = 1;
  std::ignore = pwrite(file_.get(), &is_set, 1, static_cast<off_t>(mark));
}

}  // namespace leasehold::client
