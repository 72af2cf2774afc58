#pragma once

#include <array>
#include <optional>
#include <vector>

#include "election/events.hpp"

namespace leasehold::election {

// A request of ours.
struct Sent {
  RequestId id = 0;
  Operation operation = Operation::read;
  Instant at;
  Version based_on = 0;
  std::chrono::seconds duration{};  // what a write stated
  Duration cover{};                 // and for how long that keeps others, or else deputies, away
  std::vector<std::string> deputies;
};

// The requests that have yet to be answered. One that is overdue is left running, since it may only
// be slow, and another is sent beside it, since it may be lost. Of writes on one version of the
// Lease, at most one can land.
class InFlight {
 public:
  explicit InFlight(Duration renew_deadline) : renew_deadline_(renew_deadline) {}

  // Gives it its id.
  RequestId add(Sent sent);
  // Nothing if it was abandoned.
  std::optional<Sent> take(Instant now, const Replied& reply);
  // Which must go before another is sent, if we are full.
  [[nodiscard]] std::optional<RequestId> next_to_drop() const;
  void remove(RequestId id);

  [[nodiscard]] const std::vector<Sent>& all() const { return requests_; }
  // How long to wait between tries, when a term has `time_left`.
  [[nodiscard]] Duration spacing(Duration time_left) const;
  // When another request like `sent` is worth sending. `lapses_at` is when our claim does.
  [[nodiscard]] Instant overdue_at(const Sent& sent, Instant lapses_at) const;
  [[nodiscard]] Duration last_answer_time() const { return answer_times_.back(); }
  // The last answer took so long that no term could be kept at that pace.
  [[nodiscard]] bool is_too_slow() const { return answer_times_.back() > renew_deadline_ / 2; }

 private:
  Duration renew_deadline_;
  std::vector<Sent> requests_;  // oldest first
  RequestId last_id_ = 0;
  std::array<Duration, 2> answer_times_{};
};

}  // namespace leasehold::election
