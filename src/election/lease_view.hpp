#pragma once

#include "election/settings.hpp"
#include "election/types.hpp"

namespace leasehold::election {

// The newest state of the Lease that we know of, and the clocks that run from seeing it.
class LeaseView {
 public:
  explicit LeaseView(const Settings& settings);

  // False, changing nothing, if we already know something newer.
  bool observe(Instant now, const std::optional<Record>& record, Version version);
  // Accepts a history that has gone backwards, as after a restore of etcd.
  void start_over();

  [[nodiscard]] bool known() const { return known_; }
  [[nodiscard]] const std::optional<Record>& record() const { return record_; }
  [[nodiscard]] Version version() const { return version_; }
  [[nodiscard]] bool ours() const { return record_ && record_->holder == self_; }
  [[nodiscard]] bool held(Instant now) const { return known_ && now < free_at_; }
  // When another may take it, unless the record changes first.
  [[nodiscard]] Instant free_at() const { return free_at_; }
  [[nodiscard]] Instant changed_at() const { return changed_at_; }
  // Until then, a term from before a deletion may still be running.
  [[nodiscard]] Instant settled_at() const { return settled_at_; }
  // What our next write tells others of that.
  [[nodiscard]] std::chrono::seconds settling(Instant now) const;
  // How we come to hold it, if we take it as it stands.
  [[nodiscard]] Transition takeover(const std::string& identity) const;

 private:
  [[nodiscard]] Duration lifetime(const Record& record) const;
  [[nodiscard]] Duration wait_after_deletion() const;

  std::string self_;
  Duration own_duration_;
  bool resumed_;
  bool known_ = false;
  bool existed_ = false;
  std::optional<Record> record_;
  Version version_ = 0;
  std::string uid_;
  std::string last_holder_;
  Duration last_lifetime_{};
  Instant changed_at_ = kLongAgo;
  Instant free_at_ = kNever;
  Instant settled_at_ = kLongAgo;
};

}  // namespace leasehold::election
