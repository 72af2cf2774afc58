#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "base/watchdog.hpp"
#include "http/connection.hpp"

namespace leasehold::http {

// Serves HTTP/1.1 on one thread, within the bounds of limits.hpp. When it has `capacity`
// connections, a new one replaces the one that has been idle for longest. Once started, it must
// live until the process exits.
class Server {
 public:
  // Takes the sockets that listen_on gives. Throws Error.
  Server(std::vector<Fd> listeners, int capacity, Handler handler, Watchdog& watchdog);

  // Throws Error if there is no thread to be had. A rest bounds the CPU that clients can use.
  void start(Duration rest_after_each_round = 0s);

  // Any thread may call these.

  // Resumes every suspended exchange, soon.
  void wake() const { wake_.raise(); }
  // Lets answers that are under way reach their clients before the process exits.
  void await_answers(Instant deadline);

 private:
  struct Watched {
    Watched(Fd socket, const Handler& handler, const Flag& wake)
        : connection(std::move(socket), handler, wake) {}

    Connection connection;
    std::uint32_t interest = 0;  // as epoll knows it
  };
  using Connections = std::map<int, Watched>;  // by socket

  void run_round();
  void accept_from(int listener);
  bool make_room();
  void resume_all();
  void meet_deadlines();
  // Call after anything that may have changed a connection. Returns the next one.
  Connections::iterator update(Connections::iterator entry);
  [[nodiscard]] bool watch(int socket, std::uint32_t before, std::uint32_t after) const;

  const std::vector<Fd> listeners_;
  const std::size_t capacity_;
  const Handler handler_;
  Watchdog& watchdog_;
  const Fd epoll_;
  const Flag wake_;
  const Flag answered_;
  std::atomic<bool> is_awaited_ = false;
  Connections connections_;
  Instant next_deadline_ = kNever;  // no connection's is earlier
};

}  // namespace leasehold::http
