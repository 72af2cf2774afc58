#include "pod.hpp"

#include <limits>

namespace leasehold::simulation {
namespace {

using Ended = election::PodView::Ended;
using election::Owner;
using election::State;

constexpr auto kEveryTerm = std::numeric_limits<election::Token>::max();
constexpr Duration kRounding = 10ns;
constexpr Duration kKubeletsLeastGrace = 2s;

}  // namespace

Pod::Pod(World& world, Store& store, Ledger& ledger, const std::string& name,
         const election::Settings& settings, Clocks clocks, Habits habits)
    : sidecar(world, store, name, settings, clocks),
      world_(world),
      store_(store),
      ledger_(ledger),
      habits_(habits),
      uid_(name),
      view_{.app_runs = true, .sidecar_stops_last = habits.is_native},
      neighbour_(
          world, sidecar, habits.neighbour,
          {.grant =
               [this](election::Token token, Time until) {
                 last_yes_at_ = world_.now();
                 world_.trace(sidecar.name, "neighbour is granted token {} until {:.6f}s", token,
                              World::seconds(until));
                 ledger_.grant(uid_, Program::neighbour, token, until);
               },
           .confirm =
               [this](election::Token token) { ledger_.confirm(uid_, Program::neighbour, token); },
           .send_stop = [this](const election::Stop& stop) { send_outside_stop(stop); }}),
      owner_(habits.is_named ? Owner::named("app") : Owner::unnamed("app")) {
  sidecar.on_drain = [this](election::Token ended) { check_drain(ended); };
  sidecar.on_release = [this] { check_release(); };
  sidecar.on_exit = [this] { replace(); };
  // The stream, which tells a frozen app as readily as a running one.
  sidecar.on_status = [this] {
    if (attachment_ == 0) return;
    sidecar.deliver(world_.random.any_scale(10ms), [this] {
      sidecar.feed(election::Tick{});
      if (attachment_ == 0 || sidecar.status().attachment != attachment_) return;
      ask();
      if (app_runs()) react();
    });
  };
  world_.after(world_.random.any_scale(settings.lease_duration), [this] { start_sidecar(false); });
  keep_polling();
}

void Pod::kill_sidecar() {
  if (!sidecar.running()) return;
  disturb(world_.now());
  if (terminating_) {
    replace();
    return;
  }
  sidecar.kill();
  attachment_ = 0;
  attached_since_told_ = poll_pending_ = false;
  world_.after(world_.random.any_scale(2 * sidecar.settings.lease_duration),
               [this] { start_sidecar(habits_.keeps_state_dir); });
}

void Pod::kill_app(Duration down_for) {
  if (!alive_) return;
  alive_ = working_ = stopping_ = false;
  told_ = confirmed_ = 0;
  app_frozen_until_ = {};
  // Without a lifeline nobody can know, so its grants still count.
  if (habits_.lifeline && attachment_ != 0) ledger_.confirm(uid_, Program::app, kEveryTerm);
  lose_attachment(habits_.lifeline);
  view_.app_runs = false;
  report_status();
  world_.after(down_for, [this, instance = ++instance_] {
    if (instance != instance_ || terminating_) return;
    alive_ = true;
    ++view_.restarts;
    view_.app_runs = true;
    report_status();
  });
}

void Pod::freeze_sidecar(Duration span) {
  sidecar.freeze(span);
  disturb(world_.now() + span);
  if (sidecar.settings.heartbeat > 0s) attached_since_told_ = false;
}

void Pod::freeze_app(Duration span) {
  app_frozen_until_ = std::max(app_frozen_until_, world_.now() + span);
  if (sidecar.settings.heartbeat > 0s) attached_since_told_ = false;
}

// As when the sidecar gives up on a write: the app lives on.
void Pod::drop_attachment() { lose_attachment(false); }

void Pod::step_down() {
  if (working_ && app_runs()) stop_work();
}

void Pod::set_willing(bool willing) { willing_ = willing || !sidecar.settings.manual; }

void Pod::set_healthy(bool healthy) { healthy_ = healthy; }

// By hand, beside an attached app.
void Pod::stop_from_outside() {
  sidecar.deliver(0s, [this] {
    if (sidecar.status().attachment != 0) send_outside_stop({.owner = Owner::unnamed("by hand")});
  });
}

// The kubelet signals a native sidecar once the app has gone or, in an eviction, shortly before it
// kills both. It signals any other sidecar together with the app.
void Pod::delete_pod(bool is_evicted) {
  if (terminating_ || !sidecar.running()) return;
  terminating_ = view_.deleting = true;
  report_status();
  sidecar.deliver(
      habits_.is_native ? world_.random.any_scale(habits_.longest_stop) : 0s, [=, this] {
        if (habits_.is_native && is_evicted) {
          world_.after(sidecar.clocks.in_true_time(kKubeletsLeastGrace), [this, uid = uid_] {
            if (uid == uid_) kill_programs();
            ledger_.confirm(uid, Program::app, kEveryTerm);
            ledger_.confirm(uid, Program::neighbour, kEveryTerm);
            if (uid == uid_) replace();
          });
        } else if (habits_.is_native) {
          kill_programs();
        }
        sidecar.feed(election::Shutdown{.may_be_kubelet = true});
      });
  sidecar.deliver(6 * sidecar.settings.lease_duration, [this] { replace(); });
}

void Pod::signal_then_delete() {
  if (terminating_ || !sidecar.running()) return;
  terminating_ = true;
  sidecar.deliver(0s, [this] {
    sidecar.feed(election::Shutdown{.may_be_kubelet = true});
    view_.deleting = true;
    report_status();
  });
  sidecar.deliver(6 * sidecar.settings.lease_duration, [this] { replace(); });
}

// As in a Job. A neighbour runs on, in a container that the Pod doesn't show as a client.
void Pod::finish_app() {
  if (terminating_ || !sidecar.running() || !alive_) return;
  terminating_ = true;
  kill_app(0s);
  ledger_.confirm(uid_, Program::app, kEveryTerm);
  if (neighbour_.kind() == Neighbour::Kind::none) {
    view_.ended = Ended::everything;
  } else if (was_told_by_this_process_) {
    view_.ended = Ended::app;
  }
  report_status();
  sidecar.deliver(2 * sidecar.settings.lease_duration, [this] { replace(); });
}

void Pod::check_not_overtaken(const std::string& winner) const {
  const bool was_calm = disturbed_until_ < told_at_ - 4 * sidecar.settings.lease_duration;
  if (winner != uid_ && working_ && attached_since_told_ && was_calm) {
    throw Violation("{} leads while the attached app of {} is still stopping", winner, uid_);
  }
}

void Pod::start_sidecar(bool resume) {
  if (!may_start()) {
    world_.after(1s, [this, resume] { start_sidecar(resume); });
    return;
  }
  last_yes_at_ = world_.now();
  was_told_by_this_process_ = false;
  if (!resume) told_at_ = -1000h;  // it is another candidate, which owes the app nothing
  sidecar.start(resume);
  report_status();
}

// A new pod takes this one's place. The old app's grants stand until they run out.
void Pod::replace() {
  world_.trace(sidecar.name, "is replaced");
  sidecar.kill();
  uid_ = fmt::format("{}/{}", sidecar.name, ++generation_);
  ++instance_;
  view_ = {.app_runs = true, .sidecar_stops_last = habits_.is_native};
  alive_ = neighbour_.alive = true;
  terminating_ = working_ = stopping_ = poll_pending_ = false;
  attachment_ = told_ = confirmed_ = 0;
  world_.after(world_.random.any_scale(sidecar.settings.lease_duration),
               [this] { start_sidecar(false); });
}

void Pod::kill_programs() {
  kill_app(0s);
  neighbour_.alive = false;
  ledger_.confirm(uid_, Program::app, kEveryTerm);
  ledger_.confirm(uid_, Program::neighbour, kEveryTerm);
}

// An attached app with no name may have sent it itself, so it then loses its freedom from the
// drain timeout. It can't lose its grants.
void Pod::send_outside_stop(const election::Stop& stop) {
  world_.trace(sidecar.name, "gets a stop from outside the app");
  if (!habits_.is_named && !stop.owner.is_named) attached_since_told_ = false;
  sidecar.feed(stop);
}

// Late, but in order.
void Pod::report_status() {
  if (!sidecar.settings.watches_pod) return;
  const Duration lag = world_.random.any_scale(sidecar.settings.lease_duration / 2);
  status_reported_at_ = std::max(status_reported_at_ + 1ns, world_.now() + lag);
  sidecar.deliver(status_reported_at_ - world_.now(),
                  [this, view = view_, sent = status_reported_at_] {
                    if (sent < status_shown_) return;
                    status_shown_ = sent;
                    attached_since_told_ = false;
                    sidecar.feed(election::PodSeen{view});
                  });
}

// As a readiness probe does, from time to time.
void Pod::review_readiness() {
  const bool ready = healthy_ && (working_ || !habits_.ready_only_as_leader);
  if (std::exchange(view_.ready, ready) != ready) report_status();
}

void Pod::keep_polling() {
  world_.after(habits_.poll_period / 2 + world_.random.up_to(habits_.poll_period / 2), [this] {
    if (sidecar.running() && app_runs() && !std::exchange(poll_pending_, true)) {
      sidecar.deliver(0s, [this] { poll(); });
    }
    review_readiness();
    keep_polling();
  });
}

void Pod::poll() {
  poll_pending_ = false;
  if (!alive_) return;
  sidecar.feed(election::Heard{.owner = owner_});
  last_request_at_ = world_.now();
  has_beaten_ = true;
  if (sidecar.status().attachment != attachment_) attachment_ = 0;
  if (willing_ && habits_.attaches && attachment_ == 0) {
    if (sidecar.feed(election::Start{.attach = true, .owner = owner_})) {
      attachment_ = sidecar.status().attachment;
      has_beaten_ = false;
    }
  } else if (willing_ && sidecar.settings.manual && sidecar.status().role.state == State::stopped) {
    sidecar.feed(election::Start{.owner = owner_});
  }
  // A lifeline speaks for the whole app, so such an app takes no grant without it.
  if (habits_.lifeline && attachment_ == 0) return;
  ask();
  if (app_runs()) react();
}

// The sidecar's half of any answer.
void Pod::ask() {
  const election::Token token = sidecar.status().role.token;
  const Time held_until = sidecar.clocks.when(std::max(sidecar.status().held_until, Instant{}));
  if (attachment_ != 0 && working_ && told_ > confirmed_ && held_until > world_.now()) {
    ledger_.hold(uid_, told_, held_until);
  }
  const auto via = attachment_ != 0 ? election::Via::attachment : election::Via::request;
  if (!sidecar.status().leading() || !sidecar.feed(election::Telling{token, owner_, via})) return;
  check_grant();
  last_yes_at_ = world_.now();
  was_told_by_this_process_ = true;
  told_ = token;
  if (token <= confirmed_) return;  // our own stop is on its way
  const Time until = sidecar.clocks.when(sidecar.status().valid_until);
  world_.trace(sidecar.name, "app is granted token {} until {:.6f}s", token, World::seconds(until));
  ledger_.grant(uid_, Program::app, token, until);
  told_at_ = world_.now();
  if (!working_) attached_since_told_ = attachment_ != 0 && app_runs();
}

void Pod::react() {
  if (stopping_) return;
  const State state = sidecar.status().role.state;
  const bool may_work = state == State::leader && told_ > confirmed_ && willing_;
  if (working_) {
    if (!may_work || told_ != working_on_) stop_work();
  } else if (may_work) {
    working_ = true;
    working_on_ = told_;
  } else if (state == State::draining ? habits_.confirms : !willing_ && state != State::stopped) {
    working_on_ = told_;
    confirm();
  }
}

// Guarantee 4: a yes rests on a confirmed write, which the admission policy has seen.
void Pod::check_grant() const {
  const election::Status& status = sidecar.status();
  const Time until = sidecar.clocks.when(status.valid_until);
  const Time landed = sidecar.confirmed_write_landed_at();
  const Duration deadline =
      sidecar.clocks.in_true_time(sidecar.settings.renew_deadline + sidecar.settings.ride_out.span);
  if (until + kRounding < world_.now() || until > landed + deadline + kRounding) {
    throw Violation("{} says yes without a recent confirmed write", uid_);
  }
  if (sidecar.settings.admission_fence && store_.policy_version < status.role.token) {
    throw Violation("{} says yes while the admission policy still admits an earlier holder", uid_);
  }
  const Duration promised = sidecar.clocks.in_true_time(sidecar.settings.heartbeat);
  if (promised > 0s && attachment_ != 0 && (has_beaten_ || habits_.is_named) &&
      world_.now() > last_request_at_ + promised + kRounding) {
    throw Violation("{} leads for an attached app that has missed its heartbeat", uid_);
  }
}

// An earlier term's grant may have been given its timeout by an earlier drain.
void Pod::check_drain(election::Token ended) const {
  const Duration timeout = sidecar.clocks.in_true_time(sidecar.settings.drain_timeout);
  if (sidecar.status().awaiting == election::Awaiting::app_to_stop && !habits_.attaches &&
      habits_.neighbour == Neighbour::Kind::none && told_ == ended &&
      world_.now() > last_yes_at_ + timeout + kRounding) {
    throw Violation("{} waits for a grant that ran out long ago", uid_);
  }
}

// Guarantee 2.
void Pod::check_release() const {
  const Duration timeout = sidecar.clocks.in_true_time(sidecar.settings.drain_timeout);
  if (working_ && (attached_since_told_ || world_.now() + kRounding < told_at_ + timeout)) {
    throw Violation("{} releases while its app is working and not overdue", uid_);
  }
}

void Pod::stop_work() {
  stopping_ = true;
  world_.trace(sidecar.name, "app begins to stop");
  world_.after(world_.random.any_scale(habits_.longest_stop), [this, instance = instance_] {
    if (instance != instance_) return;
    working_ = stopping_ = false;
    if (habits_.confirms || !willing_) confirm();
  });
}

void Pod::confirm() {
  world_.trace(sidecar.name, "app confirms token {}", working_on_);
  confirmed_ = std::max(confirmed_, working_on_);
  ledger_.confirm(uid_, Program::app, confirmed_);
  // A hook that ran for an app with no grant would speak for the neighbour: a stated limit.
  const bool by_hook = habits_.confirms_by_hook && was_told_by_this_process_;
  const election::Stop stop{willing_, confirmed_, by_hook ? Owner::unnamed("hook") : owner_};
  const bool is_slow = world_.random.percent(10);
  sidecar.deliver(world_.random.any_scale(is_slow ? sidecar.settings.lease_duration : 1ms),
                  [this, instance = instance_, stop] {
                    if (instance != instance_) return;
                    last_request_at_ = world_.now();
                    if (sidecar.feed(stop) && !*stop.rejoin) attachment_ = 0;
                  });
}

void Pod::lose_attachment(bool app_is_dead) {
  attached_since_told_ = false;
  const election::Detached detached{std::exchange(attachment_, 0), app_is_dead};
  if (detached.attachment == 0) return;
  sidecar.deliver(0s, [this, detached] {
    attached_since_told_ = false;
    sidecar.feed(detached);
  });
}

}  // namespace leasehold::simulation
