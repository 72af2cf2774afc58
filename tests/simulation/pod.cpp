#include "pod.hpp"

#include <limits>

namespace leasehold::simulation {
namespace {

using AppState = election::PodView::App;
using election::State;

constexpr auto kEveryTerm = std::numeric_limits<election::Token>::max();
constexpr Duration kRounding = 10ns;

}  // namespace

Pod::Pod(World& world, Store& store, Ledger& ledger, const std::string& name,
         const election::Settings& settings, Clocks clocks, Habits habits)
    : sidecar(world, store, name, settings, clocks),
      world_(world),
      store_(store),
      ledger_(ledger),
      habits_(habits),
      uid_(name) {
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
  if (habits_.lifeline && attachment_ != 0) ledger_.confirm(uid_, kEveryTerm);
  lose_attachment(habits_.lifeline);
  report_status(AppState::not_running);
  world_.after(down_for, [this, instance = ++instance_] {
    if (instance != instance_ || terminating_) return;
    alive_ = true;
    ++view_.restarts;
    report_status(AppState::running);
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

// In order, the kubelet signals the sidecar once the app has gone. Otherwise it signals both.
void Pod::terminate(bool in_order) {
  if (terminating_ || !sidecar.running()) return;
  terminating_ = view_.deleting = true;
  report_status(view_.app);
  const bool has_proof = in_order && sidecar.settings.watches_pod;
  sidecar.deliver(has_proof ? world_.random.any_scale(habits_.longest_stop) : 0s,
                  [this, has_proof] {
                    if (has_proof) {
                      kill_app(0s);
                      ledger_.confirm(uid_, kEveryTerm);
                    }
                    sidecar.feed(election::Shutdown{});
                    if (has_proof) sidecar.feed(election::AppExited{});
                  });
  sidecar.deliver(6 * sidecar.settings.lease_duration, [this] { replace(); });
}

void Pod::check_not_overtaken(const std::string& winner) const {
  const bool was_calm = disturbed_until_ < told_at_ - 4 * sidecar.settings.lease_duration;
  if (winner != uid_ && working_ && attached_since_told_ && was_calm) {
    throw Violation("{} leads while the attached app of {} is still stopping", winner, uid_);
  }
}

void Pod::start_sidecar(bool resume) {
  if (!may_start(resume)) {
    world_.after(1s, [this, resume] { start_sidecar(resume); });
    return;
  }
  sidecar.start(resume);
  report_status(view_.app);
}

// A new pod takes this one's place. The old app's grants stand until they run out.
void Pod::replace() {
  world_.trace(sidecar.name, "is replaced");
  sidecar.kill();
  uid_ = fmt::format("{}/{}", sidecar.name, ++generation_);
  ++instance_;
  view_ = {.app = AppState::running};
  alive_ = true;
  terminating_ = working_ = stopping_ = poll_pending_ = false;
  attachment_ = told_ = confirmed_ = 0;
  world_.after(world_.random.any_scale(sidecar.settings.lease_duration),
               [this] { start_sidecar(false); });
}

// Late, but in order.
void Pod::report_status(AppState app) {
  view_.app = app;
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

void Pod::keep_polling() {
  world_.after(habits_.poll_period / 2 + world_.random.up_to(habits_.poll_period / 2), [this] {
    if (sidecar.running() && app_runs() && !std::exchange(poll_pending_, true)) {
      sidecar.deliver(0s, [this] { poll(); });
    }
    keep_polling();
  });
}

void Pod::poll() {
  poll_pending_ = false;
  if (!alive_) return;
  sidecar.feed(election::Heard{});
  if (sidecar.status().attachment != attachment_) attachment_ = 0;
  if (willing_ && habits_.attaches && attachment_ == 0) {
    if (sidecar.feed(election::Start{.attach = true})) attachment_ = sidecar.status().attachment;
  } else if (willing_ && sidecar.settings.manual && sidecar.status().role.state == State::stopped) {
    sidecar.feed(election::Start{});
  }
  // A lifeline speaks for the whole app, so such an app takes no grant without it.
  if (habits_.lifeline && attachment_ == 0) return;
  ask();
  if (app_runs()) react();
}

// The sidecar's half of any answer.
void Pod::ask() {
  const election::Token token = sidecar.status().role.token;
  if (!sidecar.status().leading() || !sidecar.feed(election::Telling{token})) return;
  check_grant();
  told_ = token;
  if (token <= confirmed_) return;  // our own stop is on its way
  const Time until = sidecar.clocks.when(sidecar.status().valid_until);
  world_.trace(sidecar.name, "app is granted token {} until {:.6f}s", token, World::seconds(until));
  ledger_.grant(uid_, token, until);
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
  const Duration deadline = sidecar.clocks.in_true_time(sidecar.settings.renew_deadline);
  if (until + kRounding < world_.now() || until > landed + deadline + kRounding) {
    throw Violation("{} says yes without a recent confirmed write", uid_);
  }
  if (sidecar.settings.admission_fence && store_.policy_version < status.role.token) {
    throw Violation("{} says yes while the admission policy still admits an earlier holder", uid_);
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
  ledger_.confirm(uid_, confirmed_);
  const bool is_slow = world_.random.percent(10);
  sidecar.deliver(world_.random.any_scale(is_slow ? sidecar.settings.lease_duration : 1ms),
                  [this, instance = instance_, stop = election::Stop{willing_, confirmed_}] {
                    if (instance != instance_ || !sidecar.feed(stop) || *stop.rejoin) return;
                    attachment_ = 0;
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
