#pragma once

#include "api/event_streams.hpp"

namespace leasehold::api {

// The routes on which the app starts and stops.
class ControlRoutes {
 public:
  ControlRoutes(Election& election, const StatusFormatter& formatter, WaitingRoom& room,
                EventStreams& streams)
      : election_(election), formatter_(formatter), room_(room), streams_(streams) {}

  void post_start(const http::ServerRequest& request, http::Exchange& exchange);
  void post_drain(const http::ServerRequest& request, http::Exchange& exchange);
  void post_stop(const http::ServerRequest& request, http::Exchange& exchange);

 private:
  void answer_status(http::Exchange& exchange, const View& view, const election::Owner& owner);
  void await_release(http::Exchange& exchange, const View& view, const Wait& release,
                     Instant arrived, const election::Owner& owner);

  Election& election_;
  const StatusFormatter& formatter_;
  WaitingRoom& room_;
  EventStreams& streams_;
};

}  // namespace leasehold::api
