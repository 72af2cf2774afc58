#include "http/resolver.hpp"

#include <netdb.h>
#include <sys/un.h>

#include <condition_variable>
#include <map>
#include <mutex>

#include "base/background.hpp"

namespace leasehold::http {
namespace {

constexpr Duration kLongestLookup = 30s;

struct Lookup {
  std::vector<SocketAddress> found;
  int failure = 0;
};

Lookup look_up(const Address& address, int flags) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | flags, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  Lookup lookup;
  lookup.failure =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  if (lookup.failure != 0) return lookup;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    lookup.found.emplace_back(entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(first);
  return lookup;
}

// getaddrinfo has no deadline, so it gets a thread, one for each name.
class Names {
 public:
  std::vector<SocketAddress> resolve(const Address& address, Instant deadline) {
    std::unique_lock lock{mutex_};
    Name& name = names_[address.text()];
    if (!name.is_pending) {
      run_in_background([this, &name, address] { finish(name, look_up(address, 0)); });
      name.is_pending = true;
    }
    const Duration left = std::min(deadline - BootClock::now(), kLongestLookup);
    finished_.wait_for(lock, name.last.found.empty() ? left : left / 8,
                       [&] { return !name.is_pending; });
    if (!name.last.found.empty()) return name.last.found;
    throw Error("cannot resolve {}: {}", address.host,
                name.is_pending ? "timed out" : gai_strerror(name.last.failure));
  }

 private:
  struct Name {
    Lookup last;
    bool is_pending = false;
  };

  void finish(Name& name, Lookup lookup) {
    const std::scoped_lock lock{mutex_};
    if (lookup.failure == 0 || name.last.found.empty()) name.last = std::move(lookup);
    name.is_pending = false;
    finished_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable finished_;
  std::map<std::string, Name> names_;
};

}  // namespace

std::vector<SocketAddress> resolve(const Address& address, Instant deadline) {
  if (!address.socket_path.empty()) {
    sockaddr_un local{.sun_family = AF_UNIX};
    address.socket_path.copy(local.sun_path, sizeof local.sun_path - 1);
    return {{&local, sizeof local}};
  }
  if (Lookup literal = look_up(address, AI_NUMERICHOST); literal.failure == 0)
    return std::move(literal.found);
  static Names& names = *new Names;  // never destroyed, since a lookup may outlive main
  return names.resolve(address, deadline);
}

}  // namespace leasehold::http
