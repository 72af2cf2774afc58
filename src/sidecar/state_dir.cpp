#include "sidecar/state_dir.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace leasehold::sidecar {
namespace {

constexpr std::size_t kSuffixLength = 12;

Fd lock_directory(const std::string& directory) {
  mkdir(directory.c_str(), S_IRWXU);
  Fd lock{open((directory + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  if (!lock) {
    throw Error("cannot write in {}: {}; mount a writable emptyDir there", directory, errno_text());
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Error("another sidecar is using {}; give each its own", directory);
  }
  return lock;
}

// A copy of the directory has another lock. Were it to share our suffix, both would lead.
std::string name_of_lock(const Fd& lock) {
  struct stat file{};
  fstat(lock.get(), &file);
  return fmt::format("{}:{}:{}", read_word("/proc/sys/kernel/random/boot_id"), file.st_dev,
                     file.st_ino);
}

}  // namespace

Suffix claim_suffix(const std::string& state_dir) {
  Suffix suffix{.text = random_name(kSuffixLength)};
  if (state_dir.empty()) return suffix;
  suffix.lock = lock_directory(state_dir);

  const std::string path = state_dir + "/suffix";
  const std::string owner = " " + name_of_lock(suffix.lock) + "\n";
  const std::string stored = file_exists(path) ? read_file(path) : "";
  suffix.resumed = stored.size() == kSuffixLength + owner.size() && stored.ends_with(owner);
  if (suffix.resumed) {
    suffix.text = stored.substr(0, kSuffixLength);
  } else {
    // A new suffix is always safe: it only means waiting for the old record to expire.
    unlink(path.c_str());
    create_file(path, suffix.text + owner, S_IRUSR | S_IWUSR);
  }
  return suffix;
}

}  // namespace leasehold::sidecar
