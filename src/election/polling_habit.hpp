#pragma once

#include "base/time.hpp"

namespace leasehold::election {

// How often one program asks GET /. It believes each answer until it asks again.
class PollingHabit {
 public:
  static constexpr Duration kLongest = 1min;

  void note_poll(Instant now);

  // How long an answer may be believed: the usual gap with some slack, or else kLongest.
  [[nodiscard]] Duration reach() const;
  // When the answer to the last poll will have been replaced.
  [[nodiscard]] Instant next_poll_by() const;
  // How far past an ordinary grant a record written now must last, to cover the polls to come.
  [[nodiscard]] Duration cover_wanted(Instant now) const;

 private:
  [[nodiscard]] bool is_known() const;

  Instant first_poll_ = kLongAgo;
  Instant last_poll_ = kLongAgo;
  // The longest gaps in this window and the one before, so that one pause is not kept for ever.
  Instant window_began_ = kLongAgo;
  Duration longest_gap_{};
  Duration earlier_longest_gap_{};
};

}  // namespace leasehold::election
