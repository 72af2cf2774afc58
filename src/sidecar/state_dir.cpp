#include "sidecar/state_dir.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

// One file, "state", of one line: SUFFIX BOOT_ID:DEVICE:INODE TOKEN WITHDRAWN.
namespace leasehold::sidecar {
namespace {

constexpr std::size_t kSuffixLength = 12;
constexpr std::size_t kTokenLength = 20;

Fd open_locked(const std::string& directory) {
  mkdir(directory.c_str(), S_IRWXU);
  Fd file{open((directory + "/state").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  if (!file) {
    throw Error("cannot write in {}: {}; mount a writable emptyDir there", directory, errno_text());
  }
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Error("another sidecar is using {}; give each its own", directory);
  }
  return file;
}

// A copy of the file has another lock. Were it to share our suffix, both would lead.
std::string place_of(const Fd& file) {
  struct stat facts{};
  fstat(file.get(), &facts);
  return fmt::format(" {}:{}:{} ", read_word("/proc/sys/kernel/random/boot_id"), facts.st_dev,
                     facts.st_ino);
}

// Always of one length, so that it overwrites the last in place.
bool write_line(const Fd& file, const std::string& owner, const election::Memory& memory) {
  const std::string line =
      fmt::format("{}{:020} {:d}\n", owner, memory.told_token, memory.withdrawn);
  return pwrite(file.get(), line.data(), line.size(), 0) == std::ssize(line);
}

}  // namespace

StateDir::StateDir(const std::string& path, election::Settings& settings) {
  settings.suffix = random_name(kSuffixLength);
  if (path.empty()) return;
  file_ = open_locked(path);

  const std::string place = place_of(file_);
  const std::string stored = read_all(file_.get(), path, kNever);
  const auto token = stored.find(place) == kSuffixLength
                         ? parse_unsigned(stored.substr(kSuffixLength + place.size(), kTokenLength))
                         : std::nullopt;
  // Otherwise the new suffix stands. That is always safe: we wait for the old record to expire.
  if (token) {
    settings.suffix = stored.substr(0, kSuffixLength);
    settings.resumed = true;
    settings.memory = {.told_token = *token, .withdrawn = stored.ends_with(" 1\n")};
  }
  owner_ = settings.suffix + place;
  if (!token && (ftruncate(file_.get(), 0) != 0 || !write_line(file_, owner_, {}))) {
    throw Error("cannot write in {}: {}", path, errno_text());
  }
}

void StateDir::keep(const election::Memory& memory) const {
  // The app must not hear of a term that a restart would forget.
  if (file_ && !write_line(file_, owner_, memory)) std::abort();
}

}  // namespace leasehold::sidecar
