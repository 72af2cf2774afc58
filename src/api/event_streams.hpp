#pragma once

#include <memory>

#include "api/status_formatter.hpp"
#include "api/waiting_room.hpp"

namespace leasehold::api {

// Answers with server-sent events: the status now, at each change and at each renewal.
class EventStreams {
 public:
  EventStreams(Election& election, const StatusFormatter& formatter, WaitingRoom& room)
      : election_(election), formatter_(formatter), room_(room) {}

  // GET /sse. Throws TooManyWaiters.
  void open(const http::ServerRequest& request, http::Exchange& exchange);
  // POST /start?attach=true. It takes no place in the waiting room, so that a crowd can't keep the
  // app out.
  void attach(http::Exchange& exchange, const election::Start& start, bool lifeline);

  // Expires when the latest attachment's stream has ended, and the server is woken then.
  [[nodiscard]] std::weak_ptr<const void> latest_attachment() const { return latest_attachment_; }

 private:
  class Stream;

  Election& election_;
  const StatusFormatter& formatter_;
  WaitingRoom& room_;
  std::weak_ptr<const void> latest_attachment_;
};

}  // namespace leasehold::api
