#include "election/turn.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

int count_above(Priority priority, const LeaseView& view) {
  if (!view.record()) return 0;
  return static_cast<int>(std::ranges::count_if(view.record()->priorities,
                                                [=](Priority other) { return other > priority; }));
}

}  // namespace

Turn::Turn(const Settings& settings, const Readiness& readiness)
    : settings_(settings),
      readiness_(readiness),
      priority_(settings.mode == Mode::standby ? kStandbyPriority : settings.priority) {}

void Turn::review(Instant now, const LeaseView& view) {
  if (view.paused()) paused_until_ = now;
}

Instant Turn::comes_at(const LeaseView& view, Instant in_contact_since) const {
  if (view.paused()) return kNever;
  const Instant free_at = std::max(view.free_at(), paused_until_);
  const std::string_view target = view.record() ? view.record()->handover_to : std::string_view{};
  if (target == settings_.identity) return free_at;

  const Duration place = settings_.retry_period / 2;
  const bool stepped_down = stepped_down_after_ == view.holders_seen();
  const bool is_fit = readiness_.is_fit();
  Duration wait = place * count_above(stepped_down || !is_fit ? 0 : priority_, view);
  if (!is_fit) wait += place / 2;
  if (stepped_down) wait += place;
  // A pod that knows more of a wiped Lease can spare everyone the long wait. The holder finds out
  // by its next renewal at the latest.
  if (view.owes_long_wait() && !view.was_released()) wait += 4 * settings_.retry_period;
  if (readiness_.is_last_resort()) {
    wait += settings_.unready_timeout;
  } else if (priority_ != kStandbyPriority) {
    return free_at + wait + (target.empty() || target == kAnyone ? 0s : place);
  }
  // After an outage the others, which were as cut off as we were, get the first chance.
  return std::max(free_at, in_contact_since) + std::max(settings_.standby_delay, 3 * place) + wait;
}

int Turn::outranked_by(const LeaseView& view) const { return count_above(priority_, view); }

}  // namespace leasehold::election
