#include "api/status_formatter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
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

}  // namespace

StatusFormatter::StatusFormatter(const election::Settings& settings, std::string_view lease)
    : settings_(settings), lease_(lease) {}

Duration StatusFormatter::valid_for(const View& view) const {
  if (!view.status().leading()) return 0s;
  return std::min(view.status().valid_until - view.now, settings_.renew_deadline);
}

// Both times round down, so that the app's grant never outlasts ours.
std::string StatusFormatter::status_json(const View& view, Instant arrived, Reader reader) const {
  const election::Role& role = view.status().role;
  const Instant held_until = reader == Reader::attached_app ? view.status().held_until : kLongAgo;
  http::JsonBody body{{"leader", view.status().leading()},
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
  if (reader == Reader::person) body["summary"] = summary(view.status(), view.now);
  return http::serialize(body);
}

std::string StatusFormatter::grant_json(const View& view, Instant arrived) const {
  const election::Token token = view.status().role.token;
  return http::serialize({{"token", token},
                          {"tokenText", std::to_string(token)},
                          {"validForMs", valid_for(view) / 1ms},
                          {"waitedMs", (view.now - arrived) / 1ms}});
}

std::string StatusFormatter::summary(const election::Status& status, Instant now) const {
  const std::string holder =
      status.role.name.empty() ? "another process with this identity" : excerpt(status.role.name);
  switch (status.awaiting) {
    case Awaiting::nothing:
      if (settings_.mode == Mode::disabled) return "Leading without a Lease: HA is disabled.";
      if (status.fence_is_failing) return "Leading, but the admission fence is not in force.";
      return status.role.error.empty() ? "Leading."
                                       : "Leading, but the API server is giving trouble.";
    case Awaiting::start:
      return "Not a candidate: waiting for the app to call POST /start.";
    case Awaiting::pod:
      return "Not a candidate: waiting to read this Pod from the API server.";
    case Awaiting::app:
      return "Not a candidate: waiting for the app's container to run.";
    case Awaiting::heartbeat:
      return "Not a candidate: the app missed its heartbeat; waiting for its next request.";
    case Awaiting::exit:
      return "Not a candidate: this pod is shutting down.";
    case Awaiting::api_server:
      return "Waiting for the API server, to read or take the Lease.";
    case Awaiting::holder:
      return fmt::format("Waiting for {} to release the Lease or let it expire.", holder);
    case Awaiting::turn:
      if (settings_.mode != Mode::standby) return "The Lease is free: letting other pods go first.";
      return fmt::format(
          "The Lease is free: as a standby, waiting {} for an active pod to take it.",
          format_duration(settings_.standby_delay));
    case Awaiting::settling:
      return fmt::format(
          "{}: holding it for another {}, until any earlier term has run out.",
          kDoubts.at(static_cast<int>(status.doubt)),
          format_duration(std::chrono::ceil<std::chrono::seconds>(status.settled_at - now)));
    case Awaiting::admission:
      return "Holding the Lease: waiting for the admission fence to see that.";
    case Awaiting::quiet:
      return "Our writes land but their replies are lost: letting another pod take over.";
    case Awaiting::app_to_stop:
      return fmt::format("Draining: waiting for the app to call POST /stop, for at most {}.",
                         format_duration(settings_.drain_timeout));
    case Awaiting::attached_app_to_stop:
      return "Draining: waiting for the attached app to call POST /stop, with no time limit.";
    case Awaiting::app_to_die:
      return "Draining: the Pod is being deleted; waiting up to 3s for the kubelet to end the app.";
    case Awaiting::release:
      return "Draining: the app has stopped; waiting for the API server to release the Lease.";
  }
  return "";
}

}  // namespace leasehold::api
