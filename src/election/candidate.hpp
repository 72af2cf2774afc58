#pragma once

#include "election/announcer.hpp"
#include "election/app.hpp"
#include "election/lease_client.hpp"
#include "election/tenure.hpp"
#include "election/turn.hpp"
#include "election/voucher.hpp"

namespace leasehold::election {

// All that one candidate knows. Only Machine changes it. The next request (plan.hpp) and the status
// (status.hpp) are derived from it.
struct Candidate {
  Candidate(Settings given, Instant start);
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;
  ~Candidate() = default;

  const Settings settings;
  Instant now;
  App app;
  Deputies deputies;
  Voucher voucher;
  LeaseClient lease;
  Tenure tenure;
  Readiness readiness;
  Turn turn;
  Announcer announcer;
  std::string pod_error;

  [[nodiscard]] const LeaseView& view() const { return lease.view(); }
  [[nodiscard]] Instant valid_until() const { return lease.claim().valid_until(); }
  // Our claim stands, and was made after any term that the record doesn't show had run out.
  [[nodiscard]] bool has_settled_claim() const;
  [[nodiscard]] bool may_begin_term() const;
  [[nodiscard]] bool is_asked_to_hand_over() const;
  // Why the Lease's annotations forbid us to lead, if they do.
  [[nodiscard]] std::optional<Reason> asked_to_leave() const;
  [[nodiscard]] Announcer::Stance stance() const;
  // Only the record can tell a pod that starts later that our app has yet to stop.
  [[nodiscard]] bool must_retake() const;
  // The app may be at work under a live claim, which vouches could carry through an outage.
  [[nodiscard]] bool needs_vouches() const;
  // For how long from now a grant may last, if it rests on a write sent now.
  [[nodiscard]] Duration cover_needed() const;
};

}  // namespace leasehold::election
