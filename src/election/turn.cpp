#include "election/turn.hpp"

#include <algorithm>

namespace leasehold::election {

Instant Turn::comes_at(const LeaseView& view, Instant in_contact_since) const {
  const std::string_view target = view.record() ? view.record()->handover_to : std::string_view{};
  if (target == settings_.identity) return view.free_at();
  const Duration place = settings_.retry_period / 2;
  Duration yield = stepped_down_after_ == view.holders_seen() ? place : 0s;
  // A pod that knows more of a wiped Lease can spare everyone the long wait.
  if (view.owes_long_wait() && !view.was_released()) yield += 3 * place;
  if (settings_.mode == Mode::standby) {
    // After an outage the active site, which was as cut off as we were, gets the first chance.
    return std::max(view.free_at(), in_contact_since) +
           std::max(settings_.standby_delay, 3 * place) + yield;
  }
  return view.free_at() + (target.empty() || target == kAnyone ? 0s : place) + yield;
}

}  // namespace leasehold::election
