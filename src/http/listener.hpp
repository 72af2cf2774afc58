#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "http/peer.hpp"

namespace leasehold::http {

// Gives each connection a thread of its own, so that no client waits behind another. When full, it
// drops the connection that has been idle for longest. Lives until the process exits.
class Listener {
 public:
  Listener(Fd socket, int capacity, std::function<void(Peer&)> serve);
  void start();

 private:
  void add_thread();
  void work();
  bool make_room();

  Fd socket_;
  std::size_t capacity_;
  std::function<void(Peer&)> serve_;
  std::mutex mutex_;
  std::list<Peer> peers_;
  int accepting_ = 0;  // threads without a connection
  std::size_t peak_ = 0;
};

}  // namespace leasehold::http
