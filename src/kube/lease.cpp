#include "kube/lease.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kube/authorship.hpp"
#include "kube/fence.hpp"

namespace leasehold::kube {
namespace {

using election::Operation;
using election::Outcome;

constexpr const char* kHandoverTo = "leasehold/handover-to";
constexpr const char* kLastTransition = "leasehold/last-transition";
constexpr const char* kSettling = "leasehold/settling";

std::string annotation(const Json& lease, std::string_view key) {
  return text_field(lease, {"metadata", "annotations", key});
}

// Anyone may edit an annotation, and a spoilt one must not stop the election.
std::optional<election::Transition> decode_transition(const std::string& text) {
  if (text.empty()) return std::nullopt;
  try {
    const Json fields = parse_json(text);
    return {{.from = excerpt(text_field(fields, {"from"})),
             .to = excerpt(text_field(fields, {"to"})),
             .reason = excerpt(text_field(fields, {"reason"}))}};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_spec(Json& spec, const election::Request& request) {
  const std::string time = format_time(request.time);
  if (request.operation == Operation::acquire) {
    spec["acquireTime"] = time;
    const std::int64_t before = std::max<std::int64_t>(number_field(spec, {"leaseTransitions"}), 0);
    spec["leaseTransitions"] = request.base ? (before + 1) % INT32_MAX : 0;
  }
  spec["holderIdentity"] = request.holder;
  spec["leaseDurationSeconds"] = request.duration.count();
  spec["renewTime"] = time;
}

void write_annotations(Json& annotations, const election::Request& request) {
  if (annotations.is_null()) annotations = Json::object();
  if (request.clear_handover) annotations.erase(kHandoverTo);
  annotations.erase(kSettling);
  if (request.settling > 0s) annotations[kSettling] = std::to_string(request.settling.count());
  if (const auto& transition = request.transition) {
    annotations[kLastTransition] = fmt::format(
        R"({{"from":{},"to":{},"reason":{},"time":"{}"}})", quote(excerpt(transition->from)),
        quote(transition->to), quote(transition->reason), format_time(request.time));
  }
}

http::Response send(const election::Request& request, const ObjectName& name,
                    Connection& connection) {
  if (request.operation == Operation::read) {
    return connection.call("get", name, {.target = name.path()}, request.deadline);
  }
  http::Request write{.method = "PUT", .target = name.path(), .body = encode_lease(request, name)};
  if (!request.base) {
    write.method = "POST";
    write.target = name.collection_path();
  }
  // By default it is the User-Agent, which a proxy may replace.
  write.target += fmt::format("?fieldManager={}", kFieldManager);
  return connection.call(request.base ? "update" : "create", name, std::move(write),
                         request.deadline);
}

election::Replied judge(const ApiError& refusal, Operation operation) {
  if (refusal.object_is_missing && operation == Operation::read)
    return {.outcome = Outcome::absent};
  if (operation != Operation::read && (refusal.object_is_missing || refusal.status == 409)) {
    return {.outcome = Outcome::conflict};
  }
  return {.outcome = refusal.status < 500 ? Outcome::refused : Outcome::unknown,
          .error = refusal.what(),
          .retry_after = refusal.retry_after};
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
      .settling = std::chrono::seconds{std::min<std::uint64_t>(
          parse_unsigned(annotation(lease, kSettling)).value_or(0), limits::kLongestSetting / 1s)}};
  if (record.holder.empty())
    record.transition = decode_transition(annotation(lease, kLastTransition));
  if (record.uid.empty() || text_field(lease, {"metadata", "name"}) != name.name) {
    throw Error("the API server sent something other than the Lease {}", name.text());
  }
  keep_tracking_authors(lease);
  record.document = std::make_shared<const Json>(std::move(lease));
  return record;
}

// The base's uid and resourceVersion go along. Without the uid, a PUT would undo a deletion.
std::string encode_lease(const election::Request& request, const ObjectName& name) {
  Json lease = request.base
                   ? *static_cast<const Json*>(request.base->document.get())
                   : Json{{"metadata", {{"name", name.name}, {"namespace", name.namespace_name}}}};
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  write_spec(lease["spec"], request);
  write_annotations(lease["metadata"]["annotations"], request);
  return to_text(lease);
}

election::Replied perform(const election::Request& request, const ObjectName& name,
                          Connection& connection) {
  if (request.reconnect) connection.close();
  if (request.operation == Operation::admit) {
    return claim_fence({request.base->holder, request.base->version}, fence_of(name), connection,
                       request.deadline);
  }
  http::Response response;
  try {
    response = send(request, name, connection);
    return {.outcome = Outcome::done, .record = decode_lease(parse_json(response.body), name)};
  } catch (const ApiError& refusal) {
    return judge(refusal, request.operation);
  } catch (const Error& error) {
    connection.close();
    const char* context = response.status == 0 ? "" : "cannot use the API server's reply: ";
    return {.outcome = Outcome::unknown, .error = std::string{context} + error.what()};
  }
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
