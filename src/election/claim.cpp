#include "election/claim.hpp"

#include <algorithm>

namespace leasehold::election {

void Claim::note_write(const Sent& write) {
  // It may land, and say less than the last one did.
  covered_until_ = std::min(covered_until_, write.at + write.cover);
  std::erase_if(unconfirmed_, [&](const Sent& old) { return old.at + renew_deadline_ < write.at; });
  unconfirmed_.push_back(write);
}

void Claim::confirm(const Sent& write, const Record& written) {
  uid_ = written.uid;
  version_ = written.version;
  sent_at_ = write.at;
  covered_until_ = write.at + write.cover;
  std::erase_if(unconfirmed_, [&](const Sent& other) { return other.based_on < version_; });
  for (const Sent& later : unconfirmed_) {
    covered_until_ = std::min(covered_until_, later.at + later.cover);
  }
}

bool Claim::stands(const LeaseView& view) const {
  return version_ != 0 && view.ours() && view.record()->uid == uid_;
}

Instant Claim::valid_until() const { return version_ == 0 ? kLongAgo : sent_at_ + renew_deadline_; }

}  // namespace leasehold::election
