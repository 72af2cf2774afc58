#pragma once

#include <optional>

#include "election/events.hpp"
#include "election/long_wait.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// The newest state of the Lease that we know of, and what it proves.
//
// A Lease is free only after a release by its holder, or a whole duration without change. Any other
// state is in doubt, since a tool may have wiped out a term that still runs. It may be taken, which
// tells that holder and keeps others out, but nothing is granted until it has *settled*.
class LeaseView {
 public:
  explicit LeaseView(const Settings& settings);

  enum class Source : std::uint8_t { watch, reply };
  // False, changing nothing, if we already know something newer.
  bool observe(Instant now, const Seen& seen, Source source);
  // Our own claim keeps every other pod from leading until then, whatever becomes of the Lease.
  void rule_out_others(Instant until) { others_ruled_out_until_ = until; }
  // We vouch for the holder: as a deputy, we wait the short duration from now.
  void restart_clock(Instant now);
  // We are sending a write with this renewTime.
  void expect(WallTime stamp);
  // Accepts a history that has gone backwards, as after a restore of etcd.
  void start_over();

  [[nodiscard]] bool known() const { return known_; }
  [[nodiscard]] const std::optional<Record>& record() const { return record_; }
  [[nodiscard]] Version version() const { return version_; }
  // Rises each time that the Lease comes to name a holder that it did not name just before.
  [[nodiscard]] std::uint64_t holders_seen() const { return holders_seen_; }
  [[nodiscard]] bool ours() const { return record_ && record_->holder == self_; }
  [[nodiscard]] bool held(Instant now) const { return known_ && now < free_at_; }
  [[nodiscard]] bool paused() const { return record_ && record_->paused; }
  [[nodiscard]] bool was_released() const { return record_ && released_; }
  // It names no holder, though nobody is known to have released it.
  [[nodiscard]] bool wiped() const;
  // When another may take it, unless the record changes first.
  [[nodiscard]] Instant free_at() const { return free_at_; }
  // Until then, a term that the record doesn't show may still be running.
  [[nodiscard]] Instant settled_at() const;
  [[nodiscard]] Doubt doubt() const;
  // What our next write tells others of that.
  [[nodiscard]] std::chrono::seconds settling(Instant now) const;
  // How we come to hold it, if we take it as it stands.
  [[nodiscard]] Transition takeover(const std::string& identity) const;

  // What the holder wrote about riding out. Nothing if we don't ride out ourselves.
  [[nodiscard]] const std::optional<RideTerms>& ride_terms() const { return ride_; }
  [[nodiscard]] bool names_us_deputy() const;
  // As the last holder or its deputy, we know that the Lease is free long before the others do.
  [[nodiscard]] bool must_act_for_others() const;
  [[nodiscard]] bool owes_long_wait() const { return long_wait_.until() > free_at_; }
  // For how long the holder's record stays fresh, which says how often it is renewed.
  [[nodiscard]] Duration short_duration() const;

 private:
  struct Stamps {
    WallTime first;
    WallTime last;
  };

  [[nodiscard]] bool is_change(const Seen& seen) const;
  // True if it raises a doubt.
  bool judge(Instant now, const Seen& seen);
  void judge_long_wait(Instant now, const Seen& seen, Source source, bool is_in_doubt);
  void judge_writer(const Seen& seen, std::optional<Instant> hidden_term_ends);
  [[nodiscard]] bool states_whole_wait(const Record& record, bool is_next) const;
  void adopt_ride_terms(Instant now, const Seen& seen, bool is_in_doubt);
  void judge_holder(Instant now, const Record& record, bool is_next);
  [[nodiscard]] bool is_our_write(const Record& record, bool is_next) const;
  [[nodiscard]] bool is_release(const Record& record, bool is_next) const;
  void raise_doubt(Instant now, Doubt doubt);
  [[nodiscard]] Duration wait_in_doubt() const;

  std::string self_;
  Duration own_duration_;
  Duration own_long_duration_;      // 0 without --ride-out
  bool never_used_;                 // by the user's word, and we have seen nothing against it
  bool earlier_process_may_write_;  // under our name, until we have written ourselves
  std::optional<Stamps> expected_;  // of our writes that may yet show

  bool known_ = false;
  std::optional<Record> record_;
  Version version_ = 0;
  std::string uid_;
  bool released_ = false;
  std::string last_holder_;
  std::uint64_t holders_seen_ = 0;
  Duration last_lifetime_{};  // how long the last holder may act after a renewal
  Instant last_term_ends_ = kLongAgo;
  Instant free_at_ = kNever;

  Doubt doubt_ = Doubt::announced;
  std::uint64_t doubts_raised_ = 0;
  Instant doubt_ends_;
  Instant announced_doubt_ends_ = kLongAgo;  // by the latest record of another sidecar's

  std::optional<RideTerms> ride_;
  bool was_insider_ = false;  // we were the holder or a deputy
  Instant free_for_all_at_ = kNever;
  Instant others_ruled_out_until_ = kLongAgo;
  LongWait long_wait_;
};

}  // namespace leasehold::election
