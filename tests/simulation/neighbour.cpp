#include "neighbour.hpp"

namespace leasehold::simulation {

using election::Owner;
using election::Via;

Neighbour::Neighbour(World& world, Sidecar& sidecar, Kind kind, Books books)
    : world_(world),
      sidecar_(sidecar),
      kind_(kind),
      books_(std::move(books)),
      owner_(world.random.percent(30) ? Owner::named("neighbour") : Owner::unnamed("neighbour")),
      period_(1s +
              world.random.up_to(kind == Kind::script ? sidecar.settings.lease_duration : 24s)) {
  if (kind != Kind::none) wait_for_next_round();
}

// A frozen sidecar answers when it thaws, and the pause starts then.
void Neighbour::wait_for_next_round() {
  const Duration pause = period_ + world_.random.up_to(period_ / 8);
  next_round_ = world_.now() + pause;
  world_.after(pause, [this] {
    if (sidecar_.frozen()) {
      world_.after(sidecar_.frozen_until() - world_.now(), [this] { wait_for_next_round(); });
      return;
    }
    wait_for_next_round();
    if (!alive || !sidecar_.running()) return;
    const Via via = kind_ == Kind::script ? Via::request : Via::name_poll;
    sidecar_.feed(election::Heard{.owner = owner_, .via = via});
    kind_ == Kind::script ? run_script() : poll_name(2);
  });
}

void Neighbour::run_script() {
  const election::Token token = sidecar_.status().role.token;
  if (!sidecar_.status().leading() || !sidecar_.feed(election::Telling{token, owner_})) return;
  if (token <= confirmed_) return;
  books_.grant(token, sidecar_.clocks.when(sidecar_.status().valid_until));
  if (stops && world_.random.percent(25)) {
    confirmed_ = token;
    books_.confirm(token);
    sidecar_.deliver(world_.random.any_scale(period_),
                     [this, token] { books_.send_stop(election::Stop{true, token, owner_}); });
  }
}

// The route waits a moment for a longer record, if it needs one.
void Neighbour::poll_name(int tries_left) {
  const election::Token token = sidecar_.status().role.token;
  if (!alive || !sidecar_.status().leading()) return;
  if (sidecar_.feed(election::Telling{token, owner_, Via::name_poll})) {
    books_.grant(token, next_round_);
  } else if (tries_left > 0) {
    sidecar_.deliver(20ms, [this, tries_left, round = next_round_] {
      if (round == next_round_) poll_name(tries_left - 1);
    });
  }
}

}  // namespace leasehold::simulation
