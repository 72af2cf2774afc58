#include "election/lease_view.hpp"

#include <algorithm>

namespace leasehold::election {

LeaseView::LeaseView(const Settings& settings)
    : self_(settings.holder()),
      own_duration_(settings.lease_duration),
      resumed_(settings.resumed) {}

bool LeaseView::observe(Instant now, const std::optional<Record>& record, Version version) {
  if (version < version_) return false;

  if (!record && resumed_) existed_ = true;  // as far as we can tell, our earlier process saw it
  const bool is_new_object = record && record->uid != uid_;
  if (is_new_object) {
    // From now, not from the deletion: a create has no precondition, so it may have landed after
    // a whole other life of the Lease.
    settled_at_ = std::max({settled_at_, now + wait_after_deletion(), now + record->settling});
    uid_ = record->uid;
    existed_ = true;
  }

  const bool same_spec = record && record_ ? record->spec_digest == record_->spec_digest
                                           : record.has_value() == record_.has_value();
  if (!known_ || is_new_object || !same_spec) {
    changed_at_ = now;
    free_at_ = now;
    if (record && !record->holder.empty()) {
      last_holder_ = record->holder;
      last_lifetime_ = lifetime(*record);
      free_at_ = now + last_lifetime_;
    }
  }
  known_ = true;
  record_ = record;
  version_ = version;
  return true;
}

void LeaseView::start_over() {
  version_ = 0;
  uid_.clear();
}

std::chrono::seconds LeaseView::settling(Instant now) const {
  const Duration left = std::max(settled_at_, now) - now;
  return std::chrono::ceil<std::chrono::seconds>(record_ ? left
                                                         : std::max(left, wait_after_deletion()));
}

Transition LeaseView::takeover(const std::string& identity) const {
  Transition taken{.from = std::string{plain_name(last_holder_)}, .to = identity};
  if (!record_) {
    taken.reason = existed_ ? "recreated" : "created";
  } else if (!record_->holder.empty()) {
    taken.reason = "expired";
  } else if (record_->transition && record_->transition->to.empty()) {
    taken.from = record_->transition->from;
    taken.reason = record_->transition->reason;
  } else {
    taken.reason = "released";
  }
  return taken;
}

Duration LeaseView::lifetime(const Record& record) const {
  const Duration stated = record.duration > 0s ? record.duration : own_duration_;
  // A cut-off client-go leader was measured to run for 31 s on a 20 s Lease.
  const bool is_leasehold = plain_name(record.holder) != record.holder;
  return is_leasehold ? stated : 2 * stated;
}

Duration LeaseView::wait_after_deletion() const {
  return existed_ ? std::max(own_duration_, last_lifetime_) : 0s;
}

}  // namespace leasehold::election
