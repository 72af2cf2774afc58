#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace leasehold::http {

// An accepted socket and its buffers. No call waits.
class Peer {
 public:
  explicit Peer(Fd socket);

  // Adds one block to the input. False once no more can come.
  bool receive();
  [[nodiscard]] std::string_view input() const { return input_; }
  void consume(std::size_t count);
  void discard_input() { input_.clear(); }

  // Keeps what the kernel won't take yet, for `flush`.
  void send(std::string_view bytes);
  void flush();
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] bool has_failed() const { return failure_ != 0; }

  // Tells the other end that nothing more will come.
  void stop_sending() const;
  // Otherwise the kernel would keep what the other end never takes, on our account, after the
  // close.
  void discard_unsent_on_close() const;

  // True if nothing more can come, for whatever reason.
  [[nodiscard]] bool has_hung_up() const;
  // True only if the other end closed or reset the connection, never because we gave up on it.
  bool has_closed();

  // When the server is full, it drops every other idle connection first.
  void favour() { is_favoured_ = true; }
  [[nodiscard]] bool is_favoured() const { return is_favoured_; }
  [[nodiscard]] int socket() const { return socket_.get(); }

 private:
  Fd socket_;
  std::string input_;
  std::string unsent_;
  bool is_favoured_ = false;
  int failure_ = 0;  // the first errno, since the kernel reports each cause only once
};

}  // namespace leasehold::http
