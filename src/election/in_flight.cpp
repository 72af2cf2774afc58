#include "election/in_flight.hpp"

#include <algorithm>

namespace leasehold::election {
namespace {

// Room for a handshake and a write.
constexpr Duration kShortestSpacing = 100ms;
constexpr int kRoundTripsToAdmit = 3;

}  // namespace

RequestId InFlight::add(Sent sent) {
  sent.id = ++last_id_;
  requests_.push_back(std::move(sent));
  return last_id_;
}

std::optional<Sent> InFlight::take(Instant now, const Replied& reply) {
  const auto found = std::ranges::find(requests_, reply.id, &Sent::id);
  if (found == requests_.end()) return std::nullopt;
  Sent sent = std::move(*found);
  requests_.erase(found);
  if (reply.outcome != Outcome::unknown && sent.operation != Operation::admit) {
    answer_times_ = {answer_times_.back(), now - sent.at - reply.time_to_connect};
  }
  return sent;
}

std::optional<RequestId> InFlight::next_to_drop() const {
  if (requests_.size() < kMostRequests) return std::nullopt;
  // On a slow server it is the first try that wins, so repeats go first.
  for (auto sent = requests_.begin(); sent != requests_.end(); ++sent) {
    const auto is_same_try = [&](const Sent& earlier) {
      return earlier.operation == sent->operation &&
             (earlier.based_on == sent->based_on || !is_write(sent->operation));
    };
    if (std::any_of(requests_.begin(), sent, is_same_try)) return sent->id;
  }
  // The oldest are about to be answered, and the newest may be the only one that can still land.
  return requests_.at(kMostRequests / 2).id;
}

void InFlight::remove(RequestId id) {
  std::erase_if(requests_, [&](const Sent& sent) { return sent.id == id; });
}

Duration InFlight::spacing(Duration time_left) const {
  const Duration left = time_left > 0s ? std::min(time_left, renew_deadline_) : renew_deadline_;
  return std::max({left / 8, renew_deadline_ / 60, kShortestSpacing});
}

Instant InFlight::overdue_at(const Sent& sent, Instant lapses_at) const {
  // When two answers in a row were slow, more requests would only add to the server's load.
  const Duration usual = std::ranges::min(answer_times_) * 5 / 4;
  const Duration wait = std::max(spacing(std::max(lapses_at, sent.at) - sent.at), usual);
  return sent.at + (sent.operation == Operation::admit ? kRoundTripsToAdmit * wait : wait);
}

}  // namespace leasehold::election
