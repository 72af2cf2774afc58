#include "election/grants.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace leasehold::election {
namespace {

// Stands for everyone beyond the limit. Nobody has its name, so its grants can only time out.
constexpr Owner kCrowd{.is_named = true};

auto find_grant(auto& grants, const Owner& owner, Via via) {
  return std::ranges::find_if(
      grants, [&](const auto& grant) { return grant.owner == owner && grant.via == via; });
}

}  // namespace

Grants::Grants(const Settings& settings, Instant now)
    : renew_deadline_(settings.renew_deadline),
      drain_timeout_(settings.drain_timeout),
      told_(settings.memory.told_token) {
  // The earlier process may have said yes to each of them just before it ended.
  const Duration span = settings.memory.longest_grant;
  for (const Owner& owner : settings.memory.owners)
    give(now, owner, Via::request, told_, now + span);
  if (span == 0s) confirm_all();
}

void Grants::note_name_poll(Instant now, const Owner& owner) {
  Grant& grant = entry(owner, Via::name_poll);
  if (grant.owner == kCrowd) grant.habit = {};
  grant.habit.note_poll(now);
  // The last yes may have been given before the habit was known.
  grant.believed_until = std::min(grant.believed_until, now + grant.habit.reach());
}

Instant Grants::believed_until(Instant now, const Owner& owner) const {
  const auto found = find_grant(grants_, owner, Via::name_poll);
  return now + (found == grants_.end() ? PollingHabit::kLongest : found->habit.reach());
}

void Grants::give(Instant now, const Owner& owner, Via via, Token token, Instant until) {
  Grant& grant = entry(owner, via);
  has_had_several_ = has_had_several_ || latest_owner_.value_or(owner) != owner;
  latest_owner_ = owner;
  told_ = grant.token = token;
  grant.is_open = grant.is_relied_on = true;
  grant.since = now;
  grant.until = std::max(grant.until, until);
  grant.span = std::max(renew_deadline_, grant.until - now);
  if (via == Via::name_poll) {
    grant.believed_until = now + grant.habit.reach();
    grant.span = std::max(grant.span, grant.habit.reach());
  }
}

void Grants::confirm(const Owner& owner, Token token) {
  for (Grant& grant : grants_) {
    if (grant.owner == owner && grant.token <= token) grant.is_open = false;
  }
}

void Grants::confirm_all() {
  for (Grant& grant : grants_) grant.is_open = false;
}

void Grants::end_attachment(const Owner& owner, bool owner_is_dead) {
  for (Grant& grant : grants_) {
    if (grant.owner != owner) continue;
    // Without a name, the other grants may be those of a program with the same User-Agent.
    const bool is_its_own = owner.is_named || grant.via == Via::attachment;
    if (owner_is_dead && is_its_own) grant.is_open = false;
    // So that a later lifeline does not speak for it.
    if (grant.via == Via::attachment) grant.via = Via::request;
    grant.is_relied_on = false;
  }
}

void Grants::stop_relying_on(const Owner& owner) {
  for (Grant& grant : grants_) {
    if (grant.owner == owner) grant.is_relied_on = false;
  }
}

void Grants::stop_relying_on_anyone() {
  for (Grant& grant : grants_) grant.is_relied_on = false;
}

void Grants::stop_relying_on_earlier(const Owner& owner) {
  for (Grant& grant : grants_) {
    if (grant.owner == owner && grant.via != Via::attachment) grant.is_relied_on = false;
  }
}

void Grants::end_all_by(Instant deadline) {
  all_end_by_ = std::min(all_end_by_, deadline);
  stop_relying_on_anyone();
}

void Grants::begin_drain(Instant now) {
  for (Grant& grant : grants_) {
    if (now < grant.until) grant.since = now;
  }
}

bool Grants::review(Instant now, const std::optional<Owner>& attached) {
  bool was_overdue = false;
  for (Grant& grant : grants_) {
    if (!grant.is_open) continue;
    if (grant.is_relied_on && grant.owner == attached) grant.since = now;
    grant.is_open = now < overdue_at(grant);
    was_overdue = was_overdue || (!grant.is_open && now < all_end_by_);
  }
  return was_overdue;
}

bool Grants::any_open() const { return std::ranges::any_of(grants_, &Grant::is_open); }

bool Grants::relies_on(const Owner& owner) const {
  return std::ranges::any_of(grants_, [&](const Grant& grant) {
    return grant.owner == owner && grant.is_open && grant.is_relied_on;
  });
}

Instant Grants::next_overdue_at() const {
  Instant next = kNever;
  for (const Grant& grant : grants_) {
    if (grant.is_open) next = std::min(next, overdue_at(grant));
  }
  return next;
}

Token Grants::told(const Owner& owner) const {
  Token latest = 0;
  for (const Grant& grant : grants_) {
    if (grant.owner == owner) latest = std::max(latest, grant.token);
  }
  return latest;
}

std::optional<Owner> Grants::sole_owner() const {
  return has_had_several_ ? std::nullopt : latest_owner_;
}

Instant Grants::next_polls_by() const {
  Instant last = kLongAgo;
  for (const Grant& grant : grants_) last = std::max(last, grant.habit.next_poll_by());
  return last;
}

Duration Grants::extra_cover(Instant now) const {
  Duration extra{};
  for (const Grant& grant : grants_) {
    extra = std::max(extra, grant.habit.cover_wanted(now));
    if (grant.is_open) extra = std::max(extra, grant.end() - now - renew_deadline_);
  }
  return extra;
}

void Grants::remember(Memory& memory) const {
  memory.told_token = told_;
  memory.longest_grant = {};
  memory.owners.clear();
  for (const Grant& grant : grants_) {
    if (grant.token == 0) continue;
    if (grant.is_open) {
      memory.longest_grant =
          std::max(memory.longest_grant, std::chrono::ceil<std::chrono::seconds>(grant.span));
    }
    if (std::ranges::find(memory.owners, grant.owner) == memory.owners.end()) {
      memory.owners.push_back(grant.owner);
    }
  }
}

Grants::Grant& Grants::entry(const Owner& owner, Via via) {
  if (const auto found = find_grant(grants_, owner, via); found != grants_.end()) return *found;
  if (grants_.size() >= limits::kOwners) {
    std::erase_if(grants_, [](const Grant& grant) { return !grant.is_open; });
  }
  // There is one attachment at a time, so it can always have a place.
  const Owner& kept = grants_.size() < limits::kOwners || via == Via::attachment ? owner : kCrowd;
  if (const auto found = find_grant(grants_, kept, via); found != grants_.end()) return *found;
  return grants_.emplace_back(Grant{.owner = kept, .via = via});
}

Instant Grants::overdue_at(const Grant& grant) const {
  return std::min(std::max(grant.since + drain_timeout_, grant.end()), all_end_by_);
}

}  // namespace leasehold::election
