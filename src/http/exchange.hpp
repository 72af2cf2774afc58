#pragma once

#include <cstdint>
#include <functional>

#include "http/peer.hpp"
#include "http/server_request.hpp"

namespace leasehold::http {

// A handler's means to answer one request, now or later. Only the server's thread may use it, and
// nothing on that thread may block.
//
// A handler responds, or ends a stream, or suspends; if it does none of these, the connection
// closes. The exchange outlives the function given to `suspend`.
class Exchange {
 public:
  Exchange(Peer& peer, const ServerRequest& request, const Flag& wake);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  void respond(const ServerResponse& response);

  // A stream is the last response on its connection.
  void begin_stream(const char* content_type);
  // To keep memory bounded, send nothing more while the stream is backed up.
  void send(std::string_view bytes);
  [[nodiscard]] bool is_backed_up() const { return peer_.has_unsent(); }
  void end_stream();

  // Calls `resume` once: at the deadline, when the client hangs up, when the stream is no longer
  // backed up, or when the server is woken. If the connection fails first, `resume` is destroyed
  // instead, while the socket is still open. So clean up in destructors.
  void suspend(Instant deadline, std::function<void()> resume);
  void favour_connection() { peer_.favour(); }
  // As Server::wake.
  void wake_server() const { wake_.raise(); }

  [[nodiscard]] bool client_has_hung_up() const { return peer_.has_hung_up(); }
  // Narrower than a hang-up: the client closed its end, and not because we had finished.
  [[nodiscard]] bool client_has_closed() const {
    return progress_ != Progress::finished && peer_.has_closed();
  }

  // The connection's side.
  [[nodiscard]] bool is_suspended() const { return resume_ != nullptr; }
  [[nodiscard]] Instant resume_at() const { return resume_at_; }
  void resume() { std::exchange(resume_, nullptr)(); }
  // For a handler that threw.
  void fail();
  [[nodiscard]] bool keeps_connection() const {
    return keep_alive_ && progress_ == Progress::finished;
  }

 private:
  enum class Progress : std::uint8_t { unanswered, streaming, finished };

  [[nodiscard]] std::string_view connection_header() const;

  Peer& peer_;
  const Flag& wake_;
  const bool is_head_;
  const bool is_http_1_0_;
  bool keep_alive_;
  Progress progress_ = Progress::unanswered;
  Instant resume_at_ = kNever;
  std::function<void()> resume_;  // last, since what it holds may use the rest as it is destroyed
};

// The request is valid only during the call.
using Handler = std::function<void(const ServerRequest&, Exchange&)>;

}  // namespace leasehold::http
