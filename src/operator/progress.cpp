#include "operator/progress.hpp"

#include "operator/election.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {

void Progress::report_if_due() {
  if (BootClock::now() < due_at_) return;
  try {
    Election election = read_election(cluster_, options_.lease);
    if (election.holder_entry() != nullptr) call_roll(cluster_, election, options_.wait);
    const kube::Entry* entry = election.holder_entry();
    if (entry != nullptr && !entry->is(election::State::leader) && election.is_present(*entry) &&
        std::exchange(said_, entry->summary) != entry->summary) {
      tell(fmt::format("{} says: {}", entry->identity, entry->summary));
    }
  } catch (const Error& error) {
    // What we wait for may happen all the same.
    tell(fmt::format("Warning: {}", error.what()));
  }
  pause_ = std::min<Duration>(4 * pause_, 1min);
  due_at_ = BootClock::now() + pause_;
}

}  // namespace leasehold::operating
