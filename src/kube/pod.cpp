#include "kube/pod.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::kube {
namespace {

using App = election::PodView::App;

// Both times that we compare are cut to whole seconds, and may come from different servers.
constexpr std::chrono::seconds kGraceMargin = 2s;

template <typename Predicate>
const Json& find_in(const Json& object, Path list, const Predicate& matches) {
  static const Json none;
  const Json& entries = list_field(object, list);
  const auto found = std::find_if(entries.begin(), entries.end(), std::cref(matches));
  return found == entries.end() ? none : *found;
}

auto named(std::string name) {
  return
      [name = std::move(name)](const Json& entry) { return text_field(entry, {"name"}) == name; };
}

bool is_sidecar(const Json& container) {
  const auto is_pod_flag = [](const Json& word) {
    return word == "--pod" || (word.is_string() && word.get<std::string>().starts_with("--pod="));
  };
  return !find_in(container, {"env"}, named("LEASEHOLD_POD")).is_null() ||
         !find_in(container, {"args"}, is_pod_flag).is_null() ||
         !find_in(container, {"command"}, is_pod_flag).is_null();
}

const Json& app_container(const Json& pod, const OwnPod& own) {
  const Json& found = own.app_container.empty()
                          ? find_in(pod, {"spec", "containers"}, std::not_fn(is_sidecar))
                          : find_in(pod, {"spec", "containers"}, named(own.app_container));
  if (found.is_null()) {
    throw Error("Pod {} has no container {}; correct --app-container", own.name.text(),
                own.app_container.empty() ? "but the sidecar" : quote(own.app_container));
  }
  return found;
}

App app_state(const Json& pod, const Json& container, const Json& status) {
  if (!field(status, {"state", "running"}).is_null()) return App::running;
  const Json& exit = field(status, {"state", "terminated"});
  // The kubelet reports a container that it has lost sight of as terminated.
  if (exit.is_null() || text_field(exit, {"reason"}) == "ContainerStatusUnknown" ||
      !list_field(container, {"restartPolicyRules"}).empty()) {
    return App::not_running;
  }
  std::string policy = text_field(container, {"restartPolicy"});
  if (policy.empty()) policy = text_field(pod, {"spec", "restartPolicy"});
  const bool for_good =
      policy == "Never" || (policy == "OnFailure" && number_field(exit, {"exitCode"}) == 0);
  return for_good ? App::finished : App::not_running;
}

bool shutdown_is_ordered(const Json& pod) {
  // The kubelet's own evictions use a grace period that the Pod doesn't show.
  const auto by_kubelet = [](const Json& condition) {
    return text_field(condition, {"reason"}) == "TerminationByKubelet";
  };
  const Json& own_container = find_in(pod, {"spec", "initContainers"}, is_sidecar);
  return text_field(own_container, {"restartPolicy"}) == "Always" &&
         find_in(pod, {"spec", "containers"}, is_sidecar).is_null() &&
         find_in(pod, {"status", "conditions"}, by_kubelet).is_null() &&
         text_field(pod, {"status", "reason"}) != "Evicted";
}

}  // namespace

PodFacts decode_pod(const Json& pod, const OwnPod& own) {
  const Json& container = app_container(pod, own);
  const Json& status =
      find_in(pod, {"status", "containerStatuses"}, named(text_field(container, {"name"})));
  const auto grace_ends = parse_time(text_field(pod, {"metadata", "deletionTimestamp"}));
  PodFacts facts{.uid = text_field(pod, {"metadata", "uid"}),
                 .view = {.app = app_state(pod, container, status),
                          .restarts = number_field(status, {"restartCount"}),
                          .deleting = grace_ends.has_value()},
                 .labelled = field(pod, {"metadata", "labels", own.leader_label.key}) ==
                             own.leader_label.value};
  if (grace_ends && shutdown_is_ordered(pod))
    facts.ordered_shutdown_until = *grace_ends - kGraceMargin;
  return facts;
}

Watch::Handlers pod_handlers(const OwnPod& own, const std::function<void(const PodFacts&)>& on_pod,
                             const std::function<void(const std::string&)>& on_health) {
  auto on_object = [=, uid = std::string{}](Json&& pod, std::uint64_t) mutable {
    const std::string seen = text_field(pod, {"metadata", "uid"});
    if (uid.empty()) uid = seen;
    if (uid.empty()) throw Error("Pod {} does not exist; correct --pod", own.name.text());
    // A StatefulSet gives our name to another Pod once ours has been deleted by force.
    on_pod(seen == uid ? decode_pod(pod, own) : PodFacts{.view = {.deleting = true}});
  };
  return {.on_object = std::move(on_object), .on_health = on_health};
}

bool signal_proves_app_exit(const OwnPod& own, const std::string& uid, Connection& connection,
                            Instant deadline) {
  const auto reply = connection.call("get", own.name, {.target = own.name.path()}, deadline);
  const PodFacts facts = decode_pod(parse_json(reply.body), own);
  const WallTime server_time = parse_http_date(reply.date).value_or(WallTime::max());
  return facts.uid == uid &&
         (facts.view.app == App::finished || server_time <= facts.ordered_shutdown_until);
}

std::vector<std::string> list_labelled_pods(const OwnPod& own, Connection& connection,
                                            Instant deadline) {
  const std::string selector = http::escape(own.leader_label.key + "=" + own.leader_label.value);
  const auto reply = connection.call(
      "list", own.name, {.target = own.name.collection_path() + "?labelSelector=" + selector},
      deadline);
  const Json listed = parse_json(reply.body);
  std::vector<std::string> names;
  for (const Json& pod : list_field(listed, {"items"})) {
    names.push_back(text_field(pod, {"metadata", "name"}));
  }
  return names;
}

void set_label(const ObjectName& pod, const Label& label, bool present, Connection& connection,
               Instant deadline) {
  connection.call("patch", pod,
                  {.method = "PATCH",
                   .target = pod.path(),
                   .body = fmt::format(R"({{"metadata":{{"labels":{{{}:{}}}}}}})", quote(label.key),
                                       present ? quote(label.value) : "null"),
                   .content_type = "application/merge-patch+json"},
                  deadline);
}

}  // namespace leasehold::kube
