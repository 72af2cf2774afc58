#include "sidecar/coordinator.hpp"

#include <sys/timerfd.h>

#include "base/abort.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::sidecar {
namespace {

election::Effects step_or_abort(election::Elector& elector, Instant now,
                                const election::Event& event) {
  try {
    return elector.step({now, wall_now()}, event);
  } catch (const election::BrokenInvariant& broken) {
    abort_because(fmt::format("a fault in the election: {}", broken.what()));
  }
}

}  // namespace

Coordinator::Coordinator(const election::Settings& settings,
                         std::function<void(const Step&)> carry_out,
                         std::function<void()> on_change)
    : carry_out_(std::move(carry_out)),
      on_change_(std::move(on_change)),
      run_name_(random_name(6)),
      timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
      elector_(make_elector(settings, BootClock::now())) {
  if (!timer_) throw Error("cannot make a timer: {}", errno_text());
  publish({}, false);
}

api::View Coordinator::submit(const election::Event& event) {
  std::unique_lock lock{mutex_};
  // Read under the lock, so that time never runs backwards between steps.
  const Instant now = BootClock::now();
  election::Effects effects = step_or_abort(*elector_, now, event);
  election::Status status = elector_->status();
  const auto before = snapshot_;
  carry_out_({event, effects, before->status, status, elector_->lease(), now});
  if (effects.wake_at < armed_for_) arm_timer(effects.wake_at);
  const bool starts_closing = effects.exit && !before->closing;
  if (status == before->status && !starts_closing) return {before, now, effects.refused};

  publish(std::move(status), before->closing || effects.exit);
  api::View view{snapshot_, now, effects.refused};
  lock.unlock();
  on_change_();
  if (starts_closing) finished_.raise();
  return view;
}

void Coordinator::tick() {
  {
    const std::scoped_lock lock{mutex_};
    arm_timer(kNever);
  }
  submit(election::Tick{});
}

void Coordinator::publish(election::Status status, bool closing) {
  if (!snapshot_ || snapshot_->status.role != status.role) ++revisions_;
  snapshot_ = std::make_shared<const api::Snapshot>(
      api::Snapshot{.status = std::move(status),
                    .revision = fmt::format("{}-{}", run_name_, revisions_),
                    .closing = closing});
}

// Setting the timer also clears it.
void Coordinator::arm_timer(Instant at) {
  armed_for_ = at;
  const itimerspec when{.it_value = to_timespec(at == kNever ? 0s : at.time_since_epoch())};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
}

}  // namespace leasehold::sidecar
