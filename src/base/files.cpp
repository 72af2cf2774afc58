#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold {

std::string read_file(const std::string& path) {
  const Fd file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) throw Error("cannot read {}: {}", path, errno_text());
  return read_all(file.get(), path, BootClock::now() + limits::kRequestTime);
}

std::string read_all(int fd, std::string_view name, Instant deadline) {
  std::string content;
  std::array<char, 4096> block{};
  while (content.size() <= limits::kFile) {
    if (!poll_until(fd, POLLIN, deadline)) throw Error("timed out reading {}", name);
    const ssize_t count = read(fd, block.data(), block.size());
    if (count < 0) throw Error("cannot read {}: {}", name, errno_text());
    if (count == 0) return content;
    content.append(block.data(), count);
  }
  throw Error("{} is larger than {} MiB", name, limits::kFile / limits::kMiB);
}

std::string read_word(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string content = read_file(path);
  std::string_view word = content;
  if (word.starts_with(kByteOrderMark)) word.remove_prefix(kByteOrderMark.size());
  word = trim(word);
  if (word.empty()) throw Error("{} is empty", path);
  if (!is_one_line(word)) {
    throw Error("{} must hold a single line of text", path);
  }
  return std::string{word};
}

void create_file(const std::string& path, std::string_view content, mode_t mode) {
  std::string draft = path + ".XXXXXX";
  const Fd file{mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) throw Error("cannot create {}: {}", path, errno_text());
  const bool created = write(file.get(), content.data(), content.size()) == std::ssize(content) &&
                       fchmod(file.get(), mode) == 0 &&
                       (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int cause = errno;
  unlink(draft.c_str());
  if (!created) throw Error("cannot create {}: {}", path, errno_text(cause));
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::uint64_t namespace_id(std::string_view kind) {
  struct stat facts{};
  stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &facts);
  return facts.st_ino;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace leasehold
