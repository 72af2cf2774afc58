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
    const Signal::Wake wake = signal.wait(wait.deadline, wait.socket);
    view = election.submit(election::Tick{});
    if (wake == Signal::Wake::hung_up) break;
  }
  return view;
}

}  // namespace leasehold::api
