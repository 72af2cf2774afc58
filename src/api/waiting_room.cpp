#include "api/waiting_room.hpp"

namespace leasehold::api {
namespace {

// A long-poll's place, and its standing as a heartbeat. Both end however the request does.
class OpenPoll {
 public:
  OpenPoll(WaitingRoom& room, Election& election, const std::optional<election::Owner>& owner)
      : place_(room), election_(election), owner_(owner) {
    if (owner_) election_.submit(election::Heard{1, *owner_});
  }
  OpenPoll(const OpenPoll&) = delete;
  OpenPoll& operator=(const OpenPoll&) = delete;
  ~OpenPoll() {
    if (owner_) election_.submit(election::Heard{-1, *owner_});
  }

 private:
  WaitingRoom::Place place_;
  Election& election_;
  std::optional<election::Owner> owner_;
};

bool has_ended(const Wait& wait, const View& view) {
  return view.now >= wait.deadline || view.snapshot->closing || wait.is_over(view);
}

}  // namespace

WaitingRoom::Place::Place(WaitingRoom& room) : room_(room) {
  if (room.is_full()) {
    throw TooManyWaiters(
        "{} requests are already waiting. Close those that you no longer need, or ask without a "
        "wait.",
        room.places_);
  }
  ++room.taken_;
}

void WaitingRoom::await(http::Exchange& exchange, const View& view, Wait wait, Continuation then) {
  if (has_ended(wait, view) || (wait.ends_on_hang_up && exchange.client_has_hung_up())) {
    then(view);
    return;
  }
  const Instant deadline = wait.deadline;
  exchange.suspend(
      deadline, [this, &exchange, wait = std::move(wait), then = std::move(then)]() mutable {
        await(exchange, election_.submit(election::Tick{}), std::move(wait), std::move(then));
      });
}

void WaitingRoom::long_poll(http::Exchange& exchange, const View& view, Wait wait,
                            const std::optional<election::Owner>& owner, Continuation then) {
  if (has_ended(wait, view)) {
    then(view);
    return;
  }
  // The poll closes first, so that a client that asks again at once finds its place free.
  await(exchange, view, std::move(wait),
        [poll = std::make_shared<OpenPoll>(*this, election_, owner),
         then = std::move(then)](const View& last) mutable {
          poll.reset();
          then(last);
        });
}

}  // namespace leasehold::api
