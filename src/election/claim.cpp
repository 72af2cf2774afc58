#include "election/claim.hpp"

#include <algorithm>

namespace leasehold::election {

void Claim::confirm(const Record& written, Instant sent_at, Duration cover) {
  uid_ = written.uid;
  version_ = written.version;
  sent_at_ = sent_at;
  covered_until_ = sent_at + cover;
}

void Claim::note_write(Instant now, Duration cover) {
  covered_until_ = std::min(covered_until_, now + cover);
}

bool Claim::stands(const LeaseView& view) const {
  return version_ != 0 && view.ours() && view.record()->uid == uid_;
}

Instant Claim::valid_until() const { return version_ == 0 ? kLongAgo : sent_at_ + renew_deadline_; }

}  // namespace leasehold::election
