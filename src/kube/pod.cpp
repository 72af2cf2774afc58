#include "kube/pod.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::kube {

PodFacts decode_pod(const Json& pod, const OwnPod& own) {
  return {.view = view_of_pod(pod, own.app),
          .labelled =
              field(pod, {"metadata", "labels", own.leader_label.key}) == own.leader_label.value};
}

Watch::Handlers pod_handlers(const OwnPod& own, const std::function<void(const PodFacts&)>& on_pod,
                             const std::function<void(const std::string&)>& on_health) {
  auto on_object = [=, uid = std::string{}](Json&& pod, std::uint64_t, bool) mutable {
    const std::string seen = text_field(pod, {"metadata", "uid"});
    if (uid.empty()) uid = seen;
    if (uid.empty()) throw Error("Pod {} does not exist; correct --pod", own.name.text());
    // A StatefulSet gives our name to another Pod once ours has been deleted by force.
    on_pod(seen == uid ? decode_pod(pod, own) : PodFacts{.view = {.deleting = true}});
  };
  return {.on_object = std::move(on_object), .on_health = on_health};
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
  Json patch;
  patch["metadata"]["labels"][label.key] = present ? Json(label.value) : Json(nullptr);
  connection.call("patch", pod,
                  {.method = "PATCH",
                   .target = pod.path(),
                   .body = to_text(patch),
                   .content_type = "application/merge-patch+json"},
                  deadline);
}

}  // namespace leasehold::kube
