#pragma once

#include <mutex>
#include <vector>

#include "http/resolver.hpp"

namespace leasehold::http {

// Which of a name's addresses to try first. One that owes us an answer goes to the back, so that a
// second try reaches another server, even if the first accepts connections and then hangs.
class AddressOrder {
 public:
  // Shared by every connection of the process.
  static AddressOrder& shared();

  void note_asked(const SocketAddress& address);
  void note_answered(const SocketAddress& address);
  std::vector<SocketAddress> best_first(std::vector<SocketAddress> addresses);

 private:
  std::mutex mutex_;
  std::vector<SocketAddress> owing_;  // the one asked most recently is last
};

}  // namespace leasehold::http
