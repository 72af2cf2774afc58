#include "api/waiting.hpp"

namespace leasehold::api {

WaitingRoom::Place::Place(WaitingRoom& room) : room_(room) {
  if (++room.taken_ > room.places_) {
    --room.taken_;
    throw TooManyWaiters("{} requests are waiting already; ask again without a wait", room.places_);
  }
}

View await(Election& election, View view, const Wait& wait) {
  while (!wait.is_over(view) && !view.snapshot->closing && view.now < wait.deadline) {
    Signal& signal = *(wait.wakes_on_renewal ? view.snapshot->replaced : view.snapshot->revised);
    const bool is_connected = signal.wait(wait.deadline, wait.socket);
    view = election.submit(election::Tick{});
    if (!is_connected) break;
  }
  return view;
}

}  // namespace leasehold::api
