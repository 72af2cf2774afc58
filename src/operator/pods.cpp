#include "operator/pods.hpp"

#include <nlohmann/json.hpp>

#include "base/json_search.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"
#include "kube/lease.hpp"

namespace leasehold::operating {
namespace {

// A setting of `leasehold run`, as a flag or else a variable.
std::string setting_of(const Json& container, const std::string& flag, const char* variable) {
  std::string value;
  for (const Json& each : list_field(container, {"env"})) {
    if (field(each, {"name"}) == variable) value = text_field(each, {"value"});
  }
  bool is_next = false;
  for (const char* words : {"command", "args"}) {
    for (const Json& each : list_field(container, {words})) {
      const std::string word = each.is_string() ? each.get<std::string>() : "";
      if (std::exchange(is_next, word == flag)) value = word;
      if (word.starts_with(flag + "=")) value = word.substr(flag.size() + 1);
    }
  }
  return value;
}

bool has_sidecar_on(const Json& pod, const kube::ObjectName& lease) {
  const auto is_sidecar = [&](const Json& container) {
    const std::string place = setting_of(container, "--namespace", "LEASEHOLD_NAMESPACE");
    return setting_of(container, "--lease", "LEASEHOLD_LEASE") == lease.name &&
           (place.empty() || place == lease.namespace_name) &&
           setting_of(container, "--kubeconfig", "LEASEHOLD_KUBECONFIG").empty() &&
           setting_of(container, "--ha-mode", "LEASEHOLD_HA_MODE") != "disabled";
  };
  return !find_in(pod, {"spec", "initContainers"}, is_sidecar).is_null() ||
         !find_in(pod, {"spec", "containers"}, is_sidecar).is_null();
}

// A pod of this version notes its own arrival in the history. Others show only as they leave.
std::set<std::string> former_holders_of_other_kinds(const Election& election) {
  constexpr std::size_t kFullHistory = 8;
  const std::vector<kube::Change> history = election.history();
  std::set<std::string> names{election.last_change().transition.from};
  for (const kube::Change& change : history) names.insert(change.transition.from);
  if (history.size() >= kFullHistory) names.erase(history.front().transition.from);
  for (const kube::Change& change : history) names.erase(change.transition.to);
  names.erase("");
  return names;
}

std::string pod_name_of(const kube::Entry& entry) {
  return entry.pod.empty() ? entry.identity : entry.pod.substr(entry.pod.find('/') + 1);
}

}  // namespace

Pods::Pods(Cluster& cluster, const kube::ObjectName& lease) {
  const auto note = [&](const Json& pod) {
    if (!field(pod, {"metadata", "deletionTimestamp"}).is_null()) return;
    const std::string name = text_field(pod, {"metadata", "name"});
    node_by_name_[name] = text_field(pod, {"spec", "nodeName"});
    if (has_sidecar_on(pod, lease)) with_sidecar_.insert(name);
  };
  try {
    cluster.list({&kube::kPods, lease.namespace_name, ""},
                 "fieldSelector=" + http::escape("status.phase=Running"), note);
  } catch (const kube::ApiError& refusal) {
    if (refusal.status != 403 && refusal.status != 404) throw;
  }
}

std::vector<std::string> Pods::unlisted(const Election& election) const {
  std::set<std::string> names = with_sidecar_;
  for (const std::string& name : former_holders_of_other_kinds(election)) {
    // Where the election's pods are in sight, one that is not has gone. client-go adds "_UUID".
    if (with_sidecar_.empty() || node_by_name_.contains(name.substr(0, name.find('_')))) {
      names.insert(name);
    }
  }
  names.erase(election.holder());
  for (const kube::Entry& entry : election.entries) {
    names.erase(entry.identity);
    names.erase(pod_name_of(entry));
  }
  return {names.begin(), names.end()};
}

void Pods::fill_in_nodes(Election& election) const {
  for (kube::Entry& entry : election.entries) {
    const std::string name = pod_name_of(entry);
    if (entry.node.empty() && with_sidecar_.contains(name)) entry.node = node_by_name_.at(name);
  }
}

}  // namespace leasehold::operating
