#include "kube/preference.hpp"

#include <nlohmann/json.hpp>

#include "base/json_search.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"
#include "kube/annotation.hpp"

namespace leasehold::kube {
namespace {

constexpr Resource kReplicaSets{"/apis/apps/v1", "replicasets",
                                "--prefer-newest-revision needs get"};
constexpr Resource kNodes{"/api/v1", "nodes", "--prefer-zone needs get, from a ClusterRole"};
constexpr election::Priority kPerRevision = 10;

}  // namespace

election::Priority look_up_priority(const ObjectName& pod, const Preference& preference,
                                    Connection& connection, Instant deadline) {
  const auto get = [&](const ObjectName& object, const std::string& path) {
    return parse_json(connection.call("get", object, {.target = path}, deadline).body);
  };
  const Json own = get(pod, pod.path());
  election::Priority priority = 0;
  if (preference.newest_revision) {
    const Json& owner = find_in(own, {"metadata", "ownerReferences"}, [](const Json& each) {
      return text_field(each, {"kind"}) == "ReplicaSet";
    });
    const ObjectName set{&kReplicaSets, pod.namespace_name, text_field(owner, {"name"})};
    const auto revision = parse_unsigned(
        set.name.empty()
            ? ""
            : annotation(get(set, set.collection_path() + "/" + http::escape(set.name)),
                         "deployment.kubernetes.io/revision"));
    if (!revision || *revision > INT32_MAX) {
      throw Error("Pod {} is not part of a Deployment; remove --prefer-newest-revision",
                  pod.text());
    }
    priority += kPerRevision * static_cast<election::Priority>(*revision);
  }
  if (!preference.zone.empty()) {
    const ObjectName node{&kNodes, pod.namespace_name, text_field(own, {"spec", "nodeName"})};
    const Json found = get(node, "/api/v1/nodes/" + http::escape(node.name));
    if (text_field(found, {"metadata", "labels", "topology.kubernetes.io/zone"}) == preference.zone)
      ++priority;
  }
  return priority;
}

}  // namespace leasehold::kube
