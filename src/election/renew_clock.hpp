#pragma once

#include <optional>

#include "election/lease_view.hpp"

namespace leasehold::election {

// The times that we write into the Lease. Others restart their clocks only when the record changes,
// and tell a copy by its times, so these advance even if our wall clock is stuck.
class RenewClock {
 public:
  WallTime next(const Now& now, const LeaseView& view);

 private:
  std::optional<Now> last_;
};

}  // namespace leasehold::election
