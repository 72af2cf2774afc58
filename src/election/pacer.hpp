#pragma once

#include "base/backoff.hpp"
#include "election/in_flight.hpp"
#include "election/lease_view.hpp"

namespace leasehold::election {

// What follows from a request that failed: a pause, an error to show, and a read to come.
class Pacer {
 public:
  explicit Pacer(const Settings& settings)
      : longest_retry_after_(settings.lease_duration), backoff_(settings.retry_period) {}

  void write_confirmed();
  void read_succeeded();
  void failed(Instant now, const Sent& sent, const Replied& reply, Duration longest_pause);
  // We no longer wait for the answer to this write, so it may have landed.
  void gave_up_on(const Sent& write);
  // Nothing has failed yet, but the user should know.
  void note_trouble(const char* error);
  // Drops the doubts and delays that the view has overtaken.
  void review(const LeaseView& view, bool wants_to_write);

  // The view may be out of date; and it is known to be.
  [[nodiscard]] bool must_read() const { return doubted_.has_value(); }
  [[nodiscard]] bool has_conflict() const { return has_conflict_; }
  // A write that is no longer in flight may have changed the Lease without our having seen it.
  [[nodiscard]] bool write_unsettled() const { return write_unsettled_; }
  [[nodiscard]] Instant ready_at() const { return std::max(backoff_until_, retry_after_); }
  [[nodiscard]] const std::string& error() const {
    return read_error_.empty() ? write_error_ : read_error_;
  }

 private:
  void doubt(Version version);

  Duration longest_retry_after_;
  std::optional<Version> doubted_ = 0;  // until a read, or news of a later version
  bool has_conflict_ = false;
  bool write_unsettled_ = false;
  std::string read_error_;
  std::string write_error_;

  Backoff backoff_;
  Instant backoff_until_ = kLongAgo;
  Instant retry_after_ = kLongAgo;
};

}  // namespace leasehold::election
