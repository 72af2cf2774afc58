#pragma once

#include <memory>
#include <stdexcept>

#include "election/events.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// A fault in the election itself. The process must end before it acts on that step.
struct BrokenInvariant : std::logic_error {
  using std::logic_error::logic_error;
};

// Decides whether this pod leads. It has no I/O, clock or thread: the caller feeds it events,
// carries out its effects, and sends a Tick at `wake_at`.
class Elector {
 public:
  // Valid until the next step.
  struct LeaseSummary {
    std::string_view uid;
    std::string_view holder;
    Version version = 0;
    std::int64_t transitions = 0;
    std::string_view roll_call;
  };

  virtual ~Elector() = default;
  // Throws BrokenInvariant.
  virtual Effects step(const Now& now, const Event& event) = 0;
  // Both as of the last step.
  [[nodiscard]] virtual Status status() const = 0;
  [[nodiscard]] virtual LeaseSummary lease() const = 0;
};

// The one for `settings.mode`.
std::unique_ptr<Elector> make_elector(const Settings& settings, Instant now);

}  // namespace leasehold::election
