#pragma once

#include "election/types.hpp"
#include "kube/connection.hpp"

namespace leasehold::kube {

// Which of a Deployment's pods should lead. They share one template, so no flag can tell them
// apart.
struct Preference {
  bool newest_revision = false;
  std::string zone;

  [[nodiscard]] bool is_given() const { return newest_revision || !zone.empty(); }
};

// Ten times the revision of the Pod's ReplicaSet, plus one in the zone. Makes requests, and throws
// as Connection does.
election::Priority look_up_priority(const ObjectName& pod, const Preference& preference,
                                    Connection& connection, Instant deadline);

}  // namespace leasehold::kube
