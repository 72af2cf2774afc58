#include "sidecar/state_dir.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <ranges>

#include "base/abort.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "kube/profile.hpp"

// One file, "state", whose first line is
//   SUFFIX BOOT_ID:DEVICE:INODE TOKEN [POD GRANT_SECONDS SETTLED_AT [OWNER IS_NAMED]...] WITHDRAWN
// Version 1 lacks the part in brackets.
namespace leasehold::sidecar {
namespace {

constexpr std::size_t kSuffixLength = 12;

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

// On a hostPath or a persistent volume the next pod finds the file, while the last one's app may
// still hold a grant. A pod's containers share an IPC namespace, also on the host's network.
std::uint64_t this_pod() {
  static const std::uint64_t pod = kube::running_in_cluster() ? namespace_id("ipc") : 0;
  return pod;
}

// In place and in one piece, so that a kill leaves either the old line or the new.
bool write_line(const Fd& file, std::string line, const election::Memory& memory) {
  line +=
      fmt::format("{:020} {} {} {} ", memory.told_token, this_pod(), memory.longest_grant.count(),
                  std::max(memory.settled_at, Instant{}).time_since_epoch().count());
  for (const auto& owner : memory.owners) line += fmt::format("{} {:d} ", owner.id, owner.is_named);
  line += fmt::format("{:d}\n", memory.withdrawn);
  return pwrite(file.get(), line.data(), line.size(), 0) == std::ssize(line) &&
         ftruncate(file.get(), std::ssize(line)) == 0;
}

std::optional<election::Memory> parse_memory(std::string_view line, Duration renew_deadline) {
  std::vector<std::uint64_t> numbers;
  for (const auto word : std::views::split(line, ' ')) {
    const auto number = parse_unsigned({word.begin(), word.end()});
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.size() != 2 && (numbers.size() < 5 || numbers.size() % 2 == 0)) return std::nullopt;

  election::Memory memory{.told_token = numbers.front(), .withdrawn = numbers.back() == 1};
  if (numbers.size() == 2) {
    if (memory.told_token != 0) memory.owners.emplace_back();
    memory.longest_grant = std::chrono::ceil<std::chrono::seconds>(renew_deadline);
    return memory;
  }
  if (numbers[1] != this_pod()) return std::nullopt;
  memory.longest_grant =
      std::chrono::seconds{std::min<std::uint64_t>(numbers[2], limits::kLongestSetting / 1s)};
  memory.settled_at = Instant{Duration{numbers[3]}};
  for (std::size_t at = 4; at + 1 < numbers.size(); at += 2) {
    memory.owners.push_back({numbers[at], numbers[at + 1] == 1});
  }
  return memory;
}

}  // namespace

StateDir::StateDir(const std::string& path, election::Settings& settings) {
  settings.suffix = random_name(kSuffixLength);
  if (path.empty()) return;
  file_ = open_locked(path);

  const std::string place = place_of(file_);
  const std::string stored = read_all(file_.get(), path, kNever);
  const std::string_view line = std::string_view{stored}.substr(0, stored.find('\n'));
  const auto memory =
      line.find(place) == kSuffixLength
          ? parse_memory(line.substr(kSuffixLength + place.size()), settings.renew_deadline)
          : std::nullopt;
  // Otherwise the new suffix stands. That is always safe: we wait for the old record to expire.
  if (memory) {
    settings.suffix = stored.substr(0, kSuffixLength);
    settings.resumed = true;
    settings.memory = *memory;
  }
  prefix_ = settings.suffix + place;
  if (!write_line(file_, prefix_, settings.memory)) {
    throw Error("cannot write in {}: {}", path, errno_text());
  }
}

void StateDir::keep(const election::Memory& memory) const {
  // The app must not hear of a term that a restart would forget.
  if (file_ && !write_line(file_, prefix_, memory)) {
    abort_because("a failed write to --state-dir: " + errno_text());
  }
}

}  // namespace leasehold::sidecar
