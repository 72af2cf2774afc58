#pragma once

#include <vector>

#include "election/deputies.hpp"
#include "election/in_flight.hpp"
#include "election/lease_view.hpp"

namespace leasehold::election {

// What our last confirmed write of the Lease entitles us to. Any later write of ours may be the
// record instead, so each of those binds us as well.
class Claim {
 public:
  Claim(const Settings& settings, const Deputies& deputies)
      : settings_(settings), deputies_(deputies) {}

  void note_write(const Sent& write);
  void confirm(const Sent& write, const Record& written);

  // The Lease that we wrote still names us.
  [[nodiscard]] bool stands(const LeaseView& view) const;
  [[nodiscard]] bool has_unconfirmed_write() const { return !unconfirmed_.empty(); }
  [[nodiscard]] const std::string& uid() const { return uid_; }
  [[nodiscard]] Version version() const { return version_; }
  [[nodiscard]] Instant sent_at() const { return sent_at_; }
  // Until when we may lead. It counts from when a write was sent, since the others' clocks may have
  // started at any moment after that.
  [[nodiscard]] Instant valid_until() const;
  // Nobody else can lead before then.
  [[nodiscard]] Instant covered_until() const;
  // How far vouches can stretch `valid_until`, and whose it takes.
  [[nodiscard]] Instant longest_until() const { return longest_until_; }
  [[nodiscard]] std::vector<std::string> deputies() const;

 private:
  // What a deputy waits, from a write that names it or from its last vouch.
  struct Deputy {
    std::string name;
    Instant named_at;
    Duration cover;
  };

  void bind_to(const Sent& write);
  [[nodiscard]] Instant clock_started_at(const Deputy& deputy) const;

  const Settings& settings_;
  const Deputies& deputies_;
  std::string uid_;
  Version version_ = 0;  // 0 until a write is confirmed
  Instant sent_at_ = kLongAgo;
  Instant longest_until_ = kLongAgo;
  Instant outsiders_wait_until_ = kLongAgo;
  std::vector<Deputy> named_;
  std::vector<Sent>
      unconfirmed_;  // those that could land after a write that is yet to be confirmed
};

}  // namespace leasehold::election
