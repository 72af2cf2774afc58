#include "election/elector.hpp"

#include "election/always_leader.hpp"
#include "election/machine.hpp"

namespace leasehold::election {

std::unique_ptr<Elector> make_elector(const Settings& settings, Instant now) {
  if (settings.mode == Mode::disabled) return std::make_unique<AlwaysLeader>(settings, now);
  return std::make_unique<Machine>(settings, now);
}

}  // namespace leasehold::election
