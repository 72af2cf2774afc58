#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "api/snapshot.hpp"
#include "base/error.hpp"
#include "http/exchange.hpp"

namespace leasehold::api {

struct TooManyWaiters : Error {
  using Error::Error;
};

struct Wait {
  Instant deadline;
  std::function<bool(const View&)> is_over;
  bool ends_on_hang_up = true;
};

// What a route does after a wait. It gets the present view, whatever ended the wait, and is never
// called if the connection is dropped first.
using Continuation = std::function<void(const View&)>;

// Where the requests of one listener wait for the status to change. They hold no thread, so the
// server must be woken at each change. Only `taken` may be called from another thread.
class WaitingRoom {
 public:
  WaitingRoom(Election& election, int places) : election_(election), places_(places) {}

  // Held for as long as a request counts against the limit.
  class Place {
   public:
    // Throws TooManyWaiters.
    explicit Place(WaitingRoom& room);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { --room_.taken_; }

   private:
    WaitingRoom& room_;
  };

  [[nodiscard]] int taken() const { return taken_; }
  [[nodiscard]] bool is_full() const { return taken_ >= places_; }

  // The one way to wait. It takes no place, and calls `then` at once if there is no need to wait.
  void await(http::Exchange& exchange, const View& view, Wait wait, Continuation then);

  // Waits in a place, so it throws TooManyWaiters. With an owner, the wait counts as its heartbeat.
  void long_poll(http::Exchange& exchange, const View& view, Wait wait,
                 const std::optional<election::Owner>& owner, Continuation then);

 private:
  Election& election_;
  const int places_;
  std::atomic<int> taken_ = 0;
};

}  // namespace leasehold::api
