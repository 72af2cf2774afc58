#pragma once

#include "base/backoff.hpp"
#include "election/events.hpp"
#include "election/lease_view.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// Our one request at a time: when the next may go, and what the last one left in doubt.
class Pacer {
 public:
  explicit Pacer(const Settings& settings);

  struct Sent {
    Operation operation;
    Instant at;
    Version based_on;
    std::chrono::seconds duration{};  // what a write stated
    Duration cover{};                 // and for how long that keeps others away
  };
  void send(const Sent& sent);
  Sent take_reply();

  void write_confirmed();
  void read_succeeded();
  void failed(Instant now, const Sent& sent, const Replied& reply);
  // Drops the doubts and delays that the view has overtaken.
  void review(Instant now, const LeaseView& view, bool wants_to_write);

  [[nodiscard]] bool busy() const { return in_flight_.has_value(); }
  [[nodiscard]] bool must_read() const { return doubted_.has_value(); }
  // A write of ours may have changed the Lease without our having seen it.
  [[nodiscard]] bool write_unsettled() const;
  [[nodiscard]] Instant last_sent_at() const { return last_sent_at_; }
  [[nodiscard]] Instant ready_at() const { return std::max(backoff_until_, retry_after_); }
  [[nodiscard]] Instant retry_after() const { return retry_after_; }
  // Until then our own record is left to run out.
  [[nodiscard]] Instant quiet_until() const { return quiet_until_; }
  [[nodiscard]] const std::string& error() const {
    return read_error_.empty() ? write_error_ : read_error_;
  }

 private:
  void note_unconfirmed_landing(Instant now, const Sent& write);

  Duration lease_duration_;
  Duration renew_deadline_;
  std::optional<Sent> in_flight_;
  Instant last_sent_at_ = kLongAgo;
  std::optional<Version> doubted_ = 0;  // until a read, or news of a later version
  std::optional<Sent> unconfirmed_;
  std::string read_error_;
  std::string write_error_;

  Backoff backoff_;
  Instant backoff_until_ = kLongAgo;
  Instant retry_after_ = kLongAgo;

  Instant first_landing_ = kLongAgo;
  Instant last_landing_ = kLongAgo;
  Duration shortest_quiet_;
  Duration quiet_;
  Instant quiet_until_ = kLongAgo;
};

}  // namespace leasehold::election
