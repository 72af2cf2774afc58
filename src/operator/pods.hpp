#pragma once

#include <map>
#include <set>

#include "operator/election.hpp"

namespace leasehold::operating {

// What the running Pods in the Lease's namespace add to the list of candidates. There are none on a
// witness, or if we may not list them.
class Pods {
 public:
  Pods(Cluster& cluster, const kube::ObjectName& lease);

  // Those that seem to take part in the election but have no entry, so that they may run an older
  // sidecar or client-go. The holder is not among them.
  [[nodiscard]] std::vector<std::string> unlisted(const Election& election) const;
  // For sidecars that were not told their node.
  void fill_in_nodes(Election& election) const;

 private:
  std::map<std::string, std::string> node_by_name_;
  std::set<std::string> with_sidecar_;
};

}  // namespace leasehold::operating
