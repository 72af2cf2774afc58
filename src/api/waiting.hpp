#pragma once

#include <atomic>
#include <functional>

#include "api/snapshot.hpp"
#include "base/error.hpp"

namespace leasehold::api {

struct TooManyWaiters : Error {
  using Error::Error;
};

// The places for waiting requests on one listener.
class WaitingRoom {
 public:
  explicit WaitingRoom(int places) : places_(places) {}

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

 private:
  const int places_;
  std::atomic<int> taken_ = 0;
};

struct Wait {
  Instant deadline;
  int socket = -1;  // its hang-up ends the wait
  bool wakes_on_renewal = false;
  std::function<bool(const View&)> is_over;
};

// The one wait loop. Returns the present view, whatever ended the wait.
View await(Election& election, View view, const Wait& wait);

}  // namespace leasehold::api
