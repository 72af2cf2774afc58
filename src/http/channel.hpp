#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "http/socket.hpp"
#include "http/tls.hpp"

namespace leasehold::http {

// An outgoing connection on which no call outlasts its WaitLimit. Failures throw Error.
class Channel {
 public:
  Channel(const Address& address, const WaitLimit& limit);

  // Adds a verified TLS layer. A second one runs inside the first, as through an HTTPS proxy.
  void start_tls(const TlsContext& context, const std::string& name, const WaitLimit& limit);

  // Returns 0 once the peer has closed.
  std::size_t receive(std::span<char> buffer, const WaitLimit& limit);
  void send(std::string_view bytes, const WaitLimit& limit);

  // Between requests a peer has nothing to say but goodbye.
  [[nodiscard]] bool is_reusable() const { return !poll_until(socket(), POLLIN, kLongAgo); }
  [[nodiscard]] int socket() const { return connected_.socket.get(); }

 private:
  void await_retry(const WaitLimit& limit);

  Connected connected_;
  bool awaits_answer_ = true;
  std::unique_ptr<BIO, void (*)(BIO*)> layers_;
};

}  // namespace leasehold::http
