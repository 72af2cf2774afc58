#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "client/commands.hpp"

namespace leasehold::client {
namespace {

constexpr mode_t kRunnableByAll = 0755;

bool copy_contents(const Fd& from, const Fd& to) {
  while (true) {
    const ssize_t count = sendfile(to.get(), from.get(), nullptr, INT32_MAX);
    if (count <= 0) return count == 0;
  }
}

}  // namespace

int copy(const Options& options) {
  const std::string& path = options.operand;
  const Fd self{open(kOwnBinary, O_RDONLY | O_CLOEXEC)};
  if (!self) throw Error("cannot read {}: {}", kOwnBinary, errno_text());
  // Renaming also replaces a copy that is running, which could not be written to.
  std::string draft = path + ".XXXXXX";
  const Fd file{mkostemp(draft.data(), O_CLOEXEC)};
  if (file && copy_contents(self, file) && fchmod(file.get(), kRunnableByAll) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return 0;
  }
  const int cause = errno;
  if (file) unlink(draft.c_str());
  throw Error("cannot write {}: {}; name a file in a writable directory", path, errno_text(cause));
}

}  // namespace leasehold::client
