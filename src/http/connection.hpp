#pragma once

#include <cstdint>
#include <optional>

#include "http/exchange.hpp"

namespace leasehold::http {

// Takes one client's requests in turn. It takes no new one while an answer is still
// unsent, which bounds its buffers, and every state has a deadline.
class Connection {
 public:
  Connection(Fd socket, const Handler& handler, const Flag& wake);

  // What it waits for: epoll events on its socket, and a time.
  [[nodiscard]] std::uint32_t interest() const;
  [[nodiscard]] Instant deadline() const;

  void on_ready();
  void on_deadline();
  void on_wake();
  // Gives up on the client.
  void drop();

  [[nodiscard]] bool is_closed() const { return state_ == State::closed; }
  [[nodiscard]] bool is_answering() const { return exchange_.has_value(); }
  // Since when it has been of no use to a handler; kNever while it is.
  [[nodiscard]] Instant idle_since() const;

 private:
  enum class State : std::uint8_t {
    idle,
    receiving,  // part of a request is here
    handling,
    suspended,
    sending,    // the client isn't taking the rest of its answer
    lingering,  // closing with input unread would reset the connection, and could lose the answer
    closed,
  };

  void enter(State state);
  void advance();
  State step();
  State take_request();
  State refuse(const ServerResponse& refusal);
  template <typename Work>
  State handle(Work work);

  const Handler& handler_;
  const Flag& wake_;
  Peer peer_;
  std::optional<Exchange> exchange_;  // after the peer, so that it ends before the socket closes
  State state_ = State::idle;
  Instant since_ = BootClock::now();
  bool should_resume_ = false;
  bool has_hung_up_ = false;
  bool has_asked_for_body_ = false;
};

}  // namespace leasehold::http
