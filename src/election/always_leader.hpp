#pragma once

#include "election/app.hpp"
#include "election/elector.hpp"

namespace leasehold::election {

// With HA disabled there is no Lease, and one endless term with the token 0. The app may still
// attach and stop, so that it runs unchanged in every mode.
class AlwaysLeader final : public Elector {
 public:
  AlwaysLeader(const Settings& settings, Instant now)
      : identity_(settings.identity), app_(settings, now) {}

  Effects step(const Now& now, const Event& event) override;
  [[nodiscard]] Status status() const override;
  [[nodiscard]] LeaseSummary lease() const override { return {}; }

 private:
  const std::string identity_;
  App app_;
  std::uint64_t stops_ = 0;
};

}  // namespace leasehold::election
