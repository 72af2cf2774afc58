#include "election/voucher.hpp"

#include <algorithm>
#include <utility>

namespace leasehold::election {
namespace {

bool may_vouch(Instant now, const LeaseView& view) {
  return view.ride_terms() && !view.ours() && view.held(now);
}

}  // namespace

void Voucher::call_if_due(Instant now, const LeaseView& view, Effects& effects) {
  const auto& terms = view.ride_terms();
  const bool is_wanted = may_vouch(now, view) && (view.names_us_deputy() || terms->wants_deputies);
  if (!is_wanted || terms->key != key_) {
    key_ = is_wanted ? terms->key : "";
    challenge_.reset();
    error_.clear();
    // Not at once: the new holder is busy starting its app.
    next_round_at_ = is_wanted ? now + (period(*terms) / 2) : kNever;
  }
  if (is_calling_) return;
  if (!challenge_) {
    effects.wake_by(now, next_round_at_);
    if (now < next_round_at_) return;
    next_round_at_ = now + period(*terms);
  }
  is_calling_ = true;
  effects.call = {.address = terms->address,
                  .key = key_,
                  .challenge = std::exchange(challenge_, std::nullopt),
                  .deadline = now + (Duration{terms->short_duration} / 4)};
}

bool Voucher::take_reply(Instant now, const PeerReplied& reply, const LeaseView& view) {
  is_calling_ = false;
  if (!may_vouch(now, view) || reply.key != view.ride_terms()->key) return false;
  error_ = reply.error;
  if (!error_.empty())
    next_round_at_ = std::min(next_round_at_, now + (period(*view.ride_terms()) / 2));
  challenge_ = reply.challenge;
  return challenge_.has_value();
}

// The holder's timings may be shorter than ours.
Duration Voucher::period(const RideTerms& terms) const {
  return std::min(settings_.retry_period, Duration{terms.short_duration} / 6);
}

}  // namespace leasehold::election
