#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace leasehold::http {

// An accepted connection. Every wait on it is bounded.
class Peer {
 public:
  explicit Peer(Fd socket);

  enum class Head : std::uint8_t { complete, absent, too_large, too_slow };
  // Buffers the next request's head, so that the parser never waits for a slow client.
  Head await_head();
  // The buffered head, to adjust before it is parsed.
  std::span<char> head();

  // Returns 0 when the request has run out of time or of bytes.
  std::size_t read(std::span<char> into);
  bool write(std::string_view bytes);
  // Closing with input unread would reset the connection, and could lose our last answer.
  void finish();

  // True only if the other end closed or reset the connection, never because we gave up on it.
  bool has_closed();
  [[nodiscard]] int socket() const { return socket_.get(); }

  // Since when it has been of no use to a handler; kNever while it is.
  std::atomic<Instant> idle_since{BootClock::now()};

 private:
  bool receive(Instant deadline);
  bool take(int flags);

  Fd socket_;
  std::string input_;
  std::size_t consumed_ = 0;
  std::size_t head_size_ = 0;
  Instant request_deadline_;
  int write_failure_ = 0;
};

}  // namespace leasehold::http
