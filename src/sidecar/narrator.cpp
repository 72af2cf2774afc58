#include "sidecar/narrator.hpp"

#include <fmt/ranges.h>

#include "base/duration.hpp"
#include "base/text.hpp"

namespace leasehold::sidecar {
namespace {

using election::Awaiting;
using election::Reason;
using Kind = election::Notice::Kind;

constexpr Duration kErrorEventPeriod = 10min;

bool is_unasked_for(Reason reason) {
  return reason == Reason::renew_failed || reason == Reason::lease_lost ||
         reason == Reason::app_down || reason == Reason::unready;
}

bool is_failure(const election::Event& event) {
  return std::visit(
      [](const auto& each) {
        if constexpr (requires { each.error; }) return !each.error.empty();
        return false;
      },
      event);
}

}  // namespace

void Narrator::narrate(const Coordinator::Step& step) {
  tell_error(step);
  for (const auto& notice : step.effects.notices) tell_notice(step, notice);
  tell_role(step);
  tell_ride(step);
}

void Narrator::tell_notice(const Coordinator::Step& step, const election::Notice& notice) {
  const auto record = [&](bool is_warning, const char* reason, const std::string& what) {
    record_({std::string{step.lease.uid}, is_warning, reason,
             formatter_.settings().identity + " " + what});
  };
  switch (notice.kind) {
    case Kind::term_began:
      record(false, "LeaderElected", fmt::format("leads, with token {}", notice.token));
      break;
    case Kind::term_ended:
      record(is_unasked_for(notice.reason), "LeaderStopped",
             fmt::format("stopped leading: {} (token {})", name_of(notice.reason), notice.token));
      break;
    case Kind::released:
      log_.write(Level::info, "released the Lease",
                 {{"drainTook", format_duration(std::chrono::round<std::chrono::milliseconds>(
                                    step.now - std::min(step.before.draining_since, step.now)))}});
      record(false, "LeaseReleased", "released the Lease");
      break;
    case Kind::overdue:
      log_.write(Level::warn, "the app did not confirm its stop within --drain-timeout");
      break;
    case Kind::app_is_ending:
      log_.write(Level::info,
                 "the Pod is being deleted: releasing once the app is sure to be gone");
      break;
    case Kind::abandoned:
      log_.write(Level::warn, "exiting without a release; the Lease will expire");
      break;
    case Kind::taking_over:
      log_.write(Level::info, "asking a holder of lower priority to hand over",
                 {{"holder", excerpt(step.after.role.name)}});
      break;
    case Kind::name_clash:
      log_.write(Level::warn,
                 "identity clash: the holder has the same identity, as a twin or our earlier run; "
                 "only one of us can lead",
                 {{"identity", formatter_.settings().identity}});
      break;
  }
}

void Narrator::tell_error(const Coordinator::Step& step) {
  const std::string& error = step.after.role.error;
  if (error.empty()) {
    if (std::exchange(error_was_logged_, false)) log_.write(Level::info, "the error has cleared");
    error_event_at_ = kNever;
    return;
  }
  if (!is_failure(step.event) && error == step.before.role.error) return;
  if (log_.problem("request failed; will keep trying", error)) error_was_logged_ = true;
  if (error_event_at_ == kNever) error_event_at_ = step.now + formatter_.settings().renew_deadline;
  if (step.now >= error_event_at_) {
    record_({std::string{step.lease.uid}, true, "LeaseError",
             formatter_.settings().identity + ": " + error});
    error_event_at_ = step.now + kErrorEventPeriod;
  }
}

void Narrator::tell_role(const Coordinator::Step& step) {
  const election::Role& before = step.before.role;
  const election::Role& role = step.after.role;
  const Awaiting awaiting = step.after.awaiting;
  const bool is_held_up = awaiting != step.before.awaiting &&
                          (awaiting == Awaiting::settling || awaiting == Awaiting::quiet);
  if (role.state == before.state && role.token == before.token && role.name == before.name &&
      role.reason == before.reason && !is_held_up) {
    return;
  }
  const bool was_ousted = step.before.leading() && is_unasked_for(step.after.last_ending);
  Log::Fields fields{{"state", name_of(role.state)}};
  if (step.after.leading()) {
    fields.emplace_back("token", std::to_string(role.token));
    if (was_ousted) fields.emplace_back("reason", name_of(step.after.last_ending));
  } else {
    const bool is_new_candidate =
        role.state == election::State::candidate && role.reason == Reason::not_started;
    if (!is_new_candidate) fields.emplace_back("reason", name_of(role.reason));
    if (!role.name.empty()) fields.emplace_back("holder", excerpt(role.name));
    fields.emplace_back("summary", formatter_.summary(step.after, step.now));
  }
  if (was_ousted && !role.error.empty()) fields.emplace_back("error", role.error);
  const char* message = step.before.leading() ? "stopped leading" : "not leading";
  log_.write(was_ousted || is_held_up ? Level::warn : Level::info,
             step.after.leading() ? "leading" : message, fields);
}

void Narrator::tell_ride(const Coordinator::Step& step) {
  const election::RideStatus& before = step.before.ride;
  const election::RideStatus& ride = step.after.ride;
  if (before == ride) return;
  const auto names = [](const election::RideStatus& status) {
    return fmt::to_string(fmt::join(status.deputies, " and "));
  };
  const auto in_seconds = [](Duration span) {
    return format_duration(std::chrono::round<std::chrono::seconds>(span));
  };
  if (!ride.error.empty() && ride.error != before.error)
    log_.problem("cannot be a deputy", ride.error);
  if (step.before.leading() && step.after.leading() && ride.deputies != before.deputies) {
    const bool has_none = ride.deputies.empty();
    log_.write(has_none ? Level::warn : Level::info,
               has_none ? "no deputies: an outage would end the term" : "named deputies",
               {{"deputies", names(ride)}});
  }
  if (ride.is_riding && !before.is_riding) {
    log_.write(Level::warn, "riding out an outage",
               {{"deputies", names(ride)}, {"forAtMost", in_seconds(ride.time_left(step.now))}});
  }
  // An Event can be written only once the API server is back.
  if (before.is_riding && !ride.is_riding && ride.renewed_at > before.renewed_at) {
    const std::string what = fmt::format("rode out an outage of {} on the word of {}",
                                         in_seconds(step.now - before.renewed_at), names(before));
    log_.write(Level::info, "the outage is over", {{"summary", "This pod " + what + "."}});
    record_({std::string{step.lease.uid}, true, "OutageRiddenOut",
             formatter_.settings().identity + " " + what});
  }
}

}  // namespace leasehold::sidecar
