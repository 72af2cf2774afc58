#include "api/status_formatter.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "http/server_response.hpp"

namespace leasehold::api {

using election::Awaiting;
using election::Mode;

namespace {

constexpr std::array kDoubts{"The Lease is new or was deleted",
                             "The Lease was emptied without a release by its holder",
                             "The Lease was rewritten by something other than an elector",
                             "The Lease was deleted or rewritten a moment ago"};

std::string describe_ride(const election::Status& status, Instant now) {
  const election::RideStatus& ride = status.ride;
  if (ride.is_riding) {
    return fmt::format(
        " It is riding out an outage on the word of {}, for at most another {}.",
        fmt::join(ride.deputies, " and "),
        format_duration(std::chrono::floor<std::chrono::seconds>(ride.time_left(now))));
  }
  if (!ride.error.empty()) return " It can't reach the holder, so it can't be a deputy.";
  if (status.leading() && ride.deputies.empty()) {
    return " No other pod vouches for it, so it can't ride out an outage.";
  }
  return "";
}

}  // namespace

StatusFormatter::StatusFormatter(election::Settings settings, std::string_view lease)
    : settings_(std::move(settings)), lease_(lease) {}

Duration StatusFormatter::valid_for(const View& view) const {
  if (!view.status().leading()) return 0s;
  return std::min(view.status().valid_until - view.now, settings_.renew_deadline);
}

// Both times round down, so that the app's grant never outlasts ours.
std::string StatusFormatter::status_json(const View& view, Instant arrived, Reader reader) const {
  const election::Role& role = view.status().role;
  const Instant held_until = reader == Reader::attached_app ? view.status().held_until : kLongAgo;
  OrderedJson body{{"leader", view.status().leading()},
                   {"state", name_of(role.state)},
                   {"reason", name_of(role.reason)},
                   {"name", role.name},
                   {"identity", settings_.identity},
                   {"lease", lease_},
                   {"campaign", role.manual ? "manual" : "auto"},
                   {"token", role.token},
                   {"tokenText", std::to_string(role.token)},
                   {"validForMs", valid_for(view) / 1ms},
                   {"heldForMs", (std::max(held_until, view.now) - view.now) / 1ms},
                   {"waitedMs", (view.now - arrived) / 1ms},
                   {"revision", view.snapshot->revision},
                   {"error", role.error}};
  if (reader == Reader::person) {
    body["summary"] = summary(view.status(), view.now);
    body["priority"] = view.status().priority;
  }
  if (reader == Reader::person && settings_.ride_out.is_on()) {
    const election::RideStatus& ride = view.status().ride;
    body["rideOut"] = {{"riding", ride.is_riding},
                       {"deputies", ride.deputies},
                       {"remainingMs", ride.time_left(view.now) / 1ms},
                       {"error", ride.error}};
  }
  return to_text(body);
}

std::string StatusFormatter::grant_json(const View& view, Instant arrived) const {
  const election::Token token = view.status().role.token;
  return to_text(OrderedJson{{"token", token},
                             {"tokenText", std::to_string(token)},
                             {"validForMs", valid_for(view) / 1ms},
                             {"waitedMs", (view.now - arrived) / 1ms}});
}

std::string StatusFormatter::summary(const election::Status& status, Instant now) const {
  return describe_role(status, now) +
         (settings_.ride_out.is_on() ? describe_ride(status, now) : "");
}

std::string StatusFormatter::describe_role(const election::Status& status, Instant now) const {
  const std::string holder =
      status.role.name.empty() ? "another process with this identity" : excerpt(status.role.name);
  switch (status.awaiting) {
    case Awaiting::nothing:
      if (settings_.mode == Mode::disabled)
        return "This pod leads without a Lease, because --ha-mode is disabled.";
      if (status.fence_is_failing)
        return "This pod leads, but the admission fence is not in force.";
      return status.role.error.empty()
                 ? "This pod leads."
                 : "This pod leads, but some of its requests to the API server are failing.";
    case Awaiting::start:
      return "This pod is not a candidate. It is waiting for the app to call POST /start.";
    case Awaiting::pod:
      return "This pod is not a candidate yet. The sidecar is waiting to read this Pod from the "
             "API server.";
    case Awaiting::app:
      return "This pod is not a candidate. It is waiting for the app's container to run.";
    case Awaiting::heartbeat:
      return "This pod is not a candidate, because the app missed its heartbeat. It will be one "
             "again at the app's next request.";
    case Awaiting::exit:
      return "This pod is not a candidate, because it is shutting down.";
    case Awaiting::api_server:
      return "This pod is waiting for the API server, to read or take the Lease.";
    case Awaiting::holder:
      return fmt::format("This pod is waiting for {} to release the Lease or let it expire.",
                         holder);
    case Awaiting::turn:
      if (settings_.mode != Mode::standby)
        return "The Lease is free, but this pod is letting other pods go first.";
      return fmt::format(
          "The Lease is free, but this pod is a standby, so it gives an active pod {} to take it.",
          format_duration(settings_.standby_delay));
    case Awaiting::readiness:
      return "The Lease is free, but this pod gave it up for being unready and still is, so it "
             "will take it only if no other pod does.";
    case Awaiting::resume:
      return "The election is paused, so no pod leads until somebody runs leasehold resume.";
    case Awaiting::settling:
      return fmt::format(
          "{}, so this pod holds it without leading for another {}, until any earlier term has run "
          "out.",
          kDoubts.at(static_cast<int>(status.doubt)),
          format_duration(std::chrono::ceil<std::chrono::seconds>(status.settled_at - now)));
    case Awaiting::admission:
      return "This pod holds the Lease, and is waiting for the admission fence to see that before "
             "it leads.";
    case Awaiting::quiet:
      return "This pod's writes to the Lease succeed but their replies are lost, so it is letting "
             "another pod take over.";
    case Awaiting::app_to_stop:
      return fmt::format(
          "This pod is draining. It is waiting for the app to call POST /stop, for {} or until the "
          "app's grant has run out.",
          format_duration(settings_.drain_timeout));
    case Awaiting::attached_app_to_stop:
      return "This pod is draining. It is waiting for the attached app to call POST /stop, with no "
             "time limit.";
    case Awaiting::app_to_die:
      return fmt::format(
          "This pod is draining because it is being deleted. It is waiting up to {} for the "
          "kubelet to end the app.",
          format_duration(election::kAppOutlivesSignal));
    case Awaiting::release:
      return "This pod is draining. The app has stopped, and the sidecar is waiting for the API "
             "server to release the Lease.";
  }
  return "";
}

}  // namespace leasehold::api
