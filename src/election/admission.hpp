#pragma once

#include <string>

#include "base/backoff.hpp"
#include "election/term.hpp"

namespace leasehold::election {

// We hold the Lease, and the term waits until the admission fence has seen that.
class Admission {
 public:
  Admission(Instant now, Duration retry_period, Term term)
      : term_(std::move(term)),
        ask_at_(now),
        backoff_(500us, retry_period),
        late_after_(std::min(kLate, retry_period)) {}

  void refused(Instant now, const std::string& why) {
    const Duration delay = backoff_.next();
    ask_at_ = now + delay;
    if (delay >= late_after_) error_ = why;
  }

  [[nodiscard]] const Term& term() const { return term_; }
  [[nodiscard]] Instant ask_at() const { return ask_at_; }
  // Empty at first, since the policy's cache is expected to lag.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  static constexpr Duration kLate = 250ms;

  Term term_;
  Instant ask_at_;
  Backoff backoff_;
  Duration late_after_;
  std::string error_;
};

}  // namespace leasehold::election
