#include "election/claim.hpp"

#include <algorithm>

namespace leasehold::election {

void Claim::note_write(const Sent& write) {
  bind_to(write);
  std::erase_if(unconfirmed_,
                [&](const Sent& old) { return old.at + settings_.renew_deadline < write.at; });
  unconfirmed_.push_back(write);
}

void Claim::confirm(const Sent& write, const Record& written) {
  uid_ = written.uid;
  version_ = written.version;
  sent_at_ = write.at;
  longest_until_ = outsiders_wait_until_ = kNever;
  named_.clear();
  bind_to(write);
  std::erase_if(unconfirmed_, [&](const Sent& other) { return other.based_on < version_; });
  for (const Sent& later : unconfirmed_) bind_to(later);
}

bool Claim::stands(const LeaseView& view) const {
  return version_ != 0 && view.ours() && view.record()->uid == uid_;
}

Instant Claim::valid_until() const {
  Instant until = longest_until_;
  for (const Deputy& deputy : named_) {
    until = std::min(until, clock_started_at(deputy) + settings_.renew_deadline);
  }
  return until;
}

Instant Claim::covered_until() const {
  Instant until = outsiders_wait_until_;
  for (const Deputy& deputy : named_)
    until = std::min(until, clock_started_at(deputy) + deputy.cover);
  return until;
}

std::vector<std::string> Claim::deputies() const {
  std::vector<std::string> names;
  names.reserve(named_.size());
  for (const Deputy& deputy : named_) names.push_back(deputy.name);
  return names;
}

void Claim::bind_to(const Sent& write) {
  if (write.operation == Operation::release) longest_until_ = std::min(longest_until_, write.at);
  const Duration extra = write.deputies.empty() ? 0s : settings_.ride_out.span;
  longest_until_ = std::min(longest_until_, write.at + settings_.renew_deadline + extra);
  outsiders_wait_until_ = std::min(outsiders_wait_until_, write.at + write.cover + extra);
  for (const std::string& name : write.deputies) {
    const auto known = std::ranges::find(named_, name, &Deputy::name);
    if (known == named_.end()) {
      named_.push_back({.name = name, .named_at = write.at, .cover = write.cover});
    } else {
      known->cover = std::min(known->cover, write.cover);
    }
  }
}

Instant Claim::clock_started_at(const Deputy& deputy) const {
  return std::max(deputy.named_at, deputies_.vouched_at(deputy.name));
}

}  // namespace leasehold::election
