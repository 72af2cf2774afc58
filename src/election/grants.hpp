#pragma once

#include <optional>
#include <vector>

#include "election/owner.hpp"
#include "election/polling_habit.hpp"
#include "election/settings.hpp"
#include "election/types.hpp"

namespace leasehold::election {

// Who in the pod has been told "you lead". A grant is open until its owner confirms that it has
// stopped, or it is overdue. The Lease is never released under an open grant.
class Grants {
 public:
  Grants(const Settings& settings, Instant now);

  void note_name_poll(Instant now, const Owner& owner);
  // Until when a yes on GET / would be believed, if it were given now.
  [[nodiscard]] Instant believed_until(Instant now, const Owner& owner) const;
  void give(Instant now, const Owner& owner, Via via, Token token, Instant until);

  // The owner has stopped the work of every term up to `token`.
  void confirm(const Owner& owner, Token token);
  void confirm_all();
  // The owner's attachment is over. Only its death, shown by a lifeline, confirms anything.
  void end_attachment(const Owner& owner, bool owner_is_dead);
  // From now on these grants time out, even if their owner is attached.
  void stop_relying_on(const Owner& owner);
  void stop_relying_on_anyone();
  // The same, for those that the present attachment was not told of.
  void stop_relying_on_earlier(const Owner& owner);
  // Every program that may hold a grant will be dead by then.
  void end_all_by(Instant deadline);

  // Gives each grant that is still running the whole drain timeout.
  void begin_drain(Instant now);
  // Closes what is overdue, and says whether any was. `attached` is given as long as it needs.
  bool review(Instant now, const std::optional<Owner>& attached);

  [[nodiscard]] bool any_open() const;
  [[nodiscard]] bool relies_on(const Owner& owner) const;
  [[nodiscard]] Instant next_overdue_at() const;
  [[nodiscard]] Instant all_end_by() const { return all_end_by_; }
  // The latest token that anybody was told, and that this owner was; 0 if none.
  [[nodiscard]] Token told() const { return told_; }
  [[nodiscard]] Token told(const Owner& owner) const;
  // The program that has been granted anything, if there has only ever been one.
  [[nodiscard]] std::optional<Owner> sole_owner() const;
  // How long the record must last for the latest polls of GET / to be answered yes.
  [[nodiscard]] Instant next_polls_by() const;
  // How far past an ordinary grant a record written now must last.
  [[nodiscard]] Duration extra_cover(Instant now) const;
  void remember(Memory& memory) const;

 private:
  struct Grant {
    Owner owner;
    Via via = Via::request;
    Token token = 0;
    bool is_open = false;
    bool is_relied_on = false;          // its owner, if attached, will confirm it
    Instant since = kLongAgo;           // the drain timeout runs from here
    Instant until = kLongAgo;           // what the answer said
    Instant believed_until = kLongAgo;  // by an app that polls GET /
    Duration span{};                    // how long it lasted when it was given
    PollingHabit habit;

    [[nodiscard]] Instant end() const { return std::max(until, believed_until); }
  };

  Grant& entry(const Owner& owner, Via via);
  [[nodiscard]] Instant overdue_at(const Grant& grant) const;

  Duration renew_deadline_;
  Duration drain_timeout_;
  std::vector<Grant> grants_;  // the latest of each owner and way of asking
  Token told_;
  std::optional<Owner> latest_owner_;
  bool has_had_several_ = false;
  Instant all_end_by_ = kNever;
};

}  // namespace leasehold::election
