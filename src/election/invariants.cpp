#include "election/invariants.hpp"

#include "election/elector.hpp"

namespace leasehold::election {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw BrokenInvariant{otherwise};
}

void check_term(const Candidate& self, const Term& term, const Effects& effects) {
  const Claim& claim = self.lease.claim();
  require(self.lease.claim_stands(), "we lead, but the Lease does not name us");
  require(term.lease_uid == claim.uid(), "a term has outlived its Lease");
  require(self.now < claim.valid_until(), "we lead past the renew deadline");
  require(claim.valid_until() <= claim.covered_until(), "a grant outlasts the Lease's record");
  require(claim.valid_until() <= self.now + self.settings.renew_deadline,
          "a grant is longer than the renew deadline");
  require(effects.wake_at <= claim.valid_until(), "no timer is set for the end of the term");
  require(!self.app.against_leading(self.now), "we lead for an app that is down or unwilling");
  require(!self.view().paused(), "we lead while the election is paused");
  require(!effects.exit, "we exit while we lead");
}

void check_request(const Candidate& self, const Request& request) {
  const LeaseView& view = self.view();
  if (request.operation == Operation::acquire) {
    require(view.known() && !view.held(self.now), "we take a Lease that is held");
  } else if (request.operation == Operation::announce) {
    require(!view.ours(), "we announce ourselves on our own Lease");
  } else if (request.operation != Operation::read) {
    require(view.ours(), "we write a Lease that is not ours");
  }
  if (request.operation == Operation::release) {
    require(self.tenure.drains(), "we release without a drain");
    require(!self.app.grants().any_open(), "we release under an open grant");
    require(self.now >= view.settled_at(), "we release while an earlier term may be running");
  }
}

}  // namespace

void check_invariants(const Candidate& self, const Effects& effects) {
  if (const auto* term = self.tenure.in<Term>()) {
    check_term(self, *term, effects);
  } else if (self.view().ours() && !self.tenure.drains()) {
    require(!self.app.against_beginning(self.now), "we keep a Lease that the app does not want");
  }
  for (const Request& request : effects.requests) check_request(self, request);
}

}  // namespace leasehold::election
