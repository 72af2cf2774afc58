#pragma once

#include <string>
#include <vector>

#include "election/events.hpp"

namespace leasehold::election {

// The holder's side of riding out an outage: which peers vouch for us, and which of them to name as
// deputies. A deputy may take the Lease early, so we lead only while every deputy says it won't.
class Deputies {
 public:
  explicit Deputies(const Settings& settings) : settings_(settings) {}

  // False if it is stale, or if we have no room for another peer.
  bool take_vouch(Instant now, const Vouched& vouch);
  // Picks the deputies for the writes to come.
  void choose(Instant now);
  void dismiss() { chosen_.clear(); }

  [[nodiscard]] std::vector<std::string> names() const;
  // There are too few, or one of them would fall with our node.
  [[nodiscard]] bool wants_more() const;
  // When we sent the challenge that this peer last answered.
  [[nodiscard]] Instant vouched_at(const std::string& name) const;

 private:
  struct Peer {
    std::string name;
    std::string node;
    Instant vouched_at = kLongAgo;
    int streak = 0;
  };

  [[nodiscard]] Duration longest_gap() const;
  [[nodiscard]] bool is_on_our_node(const Peer& peer) const;

  const Settings& settings_;
  std::vector<Peer> peers_;
  std::vector<Peer> chosen_;
};

}  // namespace leasehold::election
