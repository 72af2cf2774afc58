#include "kube/lease.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kube/annotation.hpp"
#include "kube/authorship.hpp"
#include "kube/fence.hpp"
#include "kube/outcome.hpp"
#include "kube/priorities.hpp"
#include "kube/ride_terms.hpp"

namespace leasehold::kube {
namespace {

using election::Operation;
using election::Outcome;

// So that the API server doesn't take an announcement for a write by the holder.
constexpr const char* kAnnouncerManager = "leasehold-follower";

void write_spec(Json& spec, const election::Request& request) {
  const std::string time = format_time(request.time);
  if (request.operation == Operation::acquire) {
    spec["acquireTime"] = time;
    spec["leaseTransitions"] =
        request.base ? (std::max<std::int64_t>(request.base->transitions, 0) + 1) % INT32_MAX : 0;
  }
  spec["holderIdentity"] = request.holder;
  spec["leaseDurationSeconds"] = request.duration.count();
  spec["renewTime"] = time;
}

void set_or_erase(Json& annotations, const char* key, const std::string& text) {
  annotations.erase(key);
  if (!text.empty()) annotations[key] = text;
}

void write_announcement(Json& annotations, const election::Request& request) {
  set_or_erase(annotations, kPriorities, encode_priorities(request.priorities));
  if (!request.handover_to.empty()) annotations[kHandoverTo] = request.handover_to;
}

void write_metadata(Json& lease, const election::Request& request, Extras extras) {
  Json& annotations = lease["metadata"]["annotations"];
  if (request.clear_handover) annotations.erase(kHandoverTo);
  set_or_erase(annotations, kSettling,
               request.settling > 0s ? std::to_string(request.settling.count()) : "");
  if (extras == Extras::dropped) {
    for (const char* key : {kRideOut, kPriorities, kHolderPriority, kLastTransition, kHistory})
      annotations.erase(key);
    return;
  }
  set_or_erase(annotations, kRideOut,
               request.ride ? encode_ride_terms(request, *request.ride) : "");
  set_or_erase(annotations, kPriorities, encode_priorities(request.priorities));
  set_or_erase(annotations, kHolderPriority, encode_holder_priority(request));
  if (request.transition) record_change(lease, {*request.transition, request.time});
  lease["metadata"]["labels"][kElectionLabel] = "true";
}

http::Response send_write(const election::Request& request, const ObjectName& name,
                          Connection& connection, Extras extras) {
  // By default the field manager is the User-Agent, which a proxy may replace.
  return connection.call(
      request.base ? "update" : "create", name,
      {.method = request.base ? "PUT" : "POST",
       .target =
           fmt::format("{}?fieldManager={}", request.base ? name.path() : name.collection_path(),
                       is_write(request.operation) ? kFieldManager : kAnnouncerManager),
       .body = encode_lease(request, name, extras)},
      request.deadline);
}

http::Response send(const election::Request& request, const ObjectName& name,
                    Connection& connection) {
  if (request.operation == Operation::read) {
    return connection.call("get", name, {.target = name.path()}, request.deadline);
  }
  try {
    return send_write(request, name, connection, Extras::kept);
  } catch (const ApiError& refusal) {
    if (!refusal.content_is_refused || !is_write(request.operation)) throw;
    // The annotations may be full, or a policy may forbid ours. That must not cost a term.
    return send_write(request, name, connection, Extras::dropped);
  }
}

election::Replied read_or_write(const election::Request& request, const ObjectName& name,
                                Connection& connection) {
  try {
    const http::Response response = send(request, name, connection);
    return {.outcome = Outcome::done, .record = blaming("cannot use the API server's reply", [&] {
                                        return decode_lease(parse_json(response.body), name);
                                      })};
  } catch (const ApiError& refusal) {
    if (request.operation == Operation::read) {
      if (refusal.object_is_missing) return {.outcome = Outcome::absent};
    } else if (refusal.object_is_missing || refusal.status == 409) {
      return {.outcome = Outcome::conflict};
    }
    throw;
  }
}

}  // namespace

election::Record decode_lease(Json&& lease, const ObjectName& name) {
  election::Record record{
      .uid = text_field(lease, {"metadata", "uid"}),
      .version = version_of(lease),
      .holder = text_field(lease, {"spec", "holderIdentity"}),
      .duration = std::chrono::seconds{number_field(lease, {"spec", "leaseDurationSeconds"})},
      .acquired = time_field(lease, {"spec", "acquireTime"}),
      .renewed = time_field(lease, {"spec", "renewTime"}),
      .transitions = number_field(lease, {"spec", "leaseTransitions"}),
      .author = author_of(lease),
      .written = time_of_write(lease),
      .spec_digest = std::hash<std::string>{}(to_text(field(lease, {"spec"}))),
      .handover_to = std::string{trim(annotation(lease, kHandoverTo))},
      .paused = !annotation(lease, kPaused).empty(),
      .priorities = decode_priorities(annotation(lease, kPriorities)),
      .roll_call = excerpt(annotation(lease, kRollCall)),
      .settling = std::chrono::seconds{std::min<std::uint64_t>(
          parse_unsigned(annotation(lease, kSettling)).value_or(0), limits::kLongestSetting / 1s)}};
  if (record.holder.empty()) record.transition = last_transition_of(lease);
  record.holder_priority =
      decode_holder_priority(annotation(lease, kHolderPriority), record.holder);
  record.ride = decode_ride_terms(annotation(lease, kRideOut), record);
  if (record.uid.empty() || text_field(lease, {"metadata", "name"}) != name.name) {
    throw Error("the API server sent something other than the Lease {}", name.text());
  }
  field(lease, {"metadata", "labels", kElectionLabel});  // throws unless we could set it
  keep_tracking_authors(lease);
  record.document = std::make_shared<const Json>(std::move(lease));
  return record;
}

// The base's uid and resourceVersion go along. Without the uid, a PUT would undo a deletion.
std::string encode_lease(const election::Request& request, const ObjectName& name, Extras extras) {
  Json lease = request.base
                   ? *static_cast<const Json*>(request.base->document.get())
                   : Json{{"metadata", {{"name", name.name}, {"namespace", name.namespace_name}}}};
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  Json& annotations = lease["metadata"]["annotations"];
  if (annotations.is_null()) annotations = Json::object();
  if (request.operation == Operation::announce) {
    write_announcement(annotations, request);
  } else {
    write_spec(lease["spec"], request);
    write_metadata(lease, request, extras);
  }
  return to_text(lease);
}

election::Replied perform(const election::Request& request, const ObjectName& name,
                          Connection& connection) {
  if (request.operation != Operation::admit) {
    return outcome_of(connection, [&] { return read_or_write(request, name, connection); });
  }
  // The election abandons the request before it releases the Lease.
  const auto still_holds = [&] {
    return BootClock::now() < request.held_until && !connection.is_cancelled();
  };
  return claim_fence({request.holder, request.token}, fence_of(name), connection, request.deadline,
                     still_holds);
}

Watch::Handlers lease_handlers(const ObjectName& name,
                               const std::function<void(const election::Event&)>& submit) {
  return {.on_object =
              [=](Json&& lease, std::uint64_t version, bool is_next) {
                election::Seen seen{.version = version, .is_next = is_next};
                if (!lease.is_null()) seen.record = decode_lease(std::move(lease), name);
                submit(std::move(seen));
              },
          .on_health = [=](const std::string& error) { submit(election::WatchChanged{error}); }};
}

}  // namespace leasehold::kube
