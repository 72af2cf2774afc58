#include "election/deputies.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/limits.hpp"

namespace leasehold::election {
namespace {

constexpr int kSteadyStreak = 3;

}  // namespace

bool Deputies::take_vouch(Instant now, const Vouched& vouch) {
  // Never from its arrival: the peer's clock started when the challenge reached it.
  const Instant at = vouch.challenge;
  const Instant too_old = now - settings_.renew_deadline;
  if (at > now || at <= too_old) return false;
  std::erase_if(peers_, [&](const Peer& peer) { return peer.vouched_at <= too_old; });
  auto peer = std::ranges::find(peers_, vouch.peer, &Peer::name);
  if (peer == peers_.end()) {
    if (peers_.size() == limits::kPeers) return false;
    peer = peers_.insert(peer, {.name = vouch.peer, .node = vouch.node});
  }
  if (at <= peer->vouched_at) return false;
  peer->streak =
      peer->vouched_at >= at - longest_gap() ? std::min(peer->streak + 1, kSteadyStreak) : 1;
  peer->vouched_at = at;
  return true;
}

void Deputies::choose(Instant now) {
  std::vector<Peer> steady = peers_;
  std::erase_if(steady, [&](const Peer& peer) {
    return peer.streak < kSteadyStreak || peer.vouched_at < now - longest_gap();
  });
  const std::vector<Peer> before = std::exchange(chosen_, {});
  const auto drawback = [&](const Peer& peer) {
    const bool shares_node =
        !peer.node.empty() && std::ranges::count(chosen_, peer.node, &Peer::node) > 0;
    const bool is_new = std::ranges::count(before, peer.name, &Peer::name) == 0;
    return std::tuple{is_on_our_node(peer), is_new, shares_node};
  };
  while (chosen_.size() < kMostDeputies && !steady.empty()) {
    const auto best = std::ranges::min_element(steady, {}, drawback);
    chosen_.push_back(*best);
    steady.erase(best);
  }
}

std::vector<std::string> Deputies::names() const {
  std::vector<std::string> names;
  names.reserve(chosen_.size());
  for (const Peer& peer : chosen_) names.push_back(peer.name);
  return names;
}

bool Deputies::wants_more() const {
  return chosen_.size() < kMostDeputies ||
         std::ranges::any_of(chosen_, [&](const Peer& peer) { return is_on_our_node(peer); });
}

Instant Deputies::vouched_at(const std::string& name) const {
  const auto peer = std::ranges::find(peers_, name, &Peer::name);
  return peer == peers_.end() ? kLongAgo : peer->vouched_at;
}

// A peer vouches once in a retry period.
Duration Deputies::longest_gap() const {
  return (settings_.retry_period + settings_.renew_deadline) / 2;
}

bool Deputies::is_on_our_node(const Peer& peer) const {
  return !peer.node.empty() && peer.node == settings_.node;
}

}  // namespace leasehold::election
