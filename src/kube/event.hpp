#pragma once

#include "kube/connection.hpp"

namespace leasehold::kube {

// A Kubernetes Event about a Lease.
struct LeaseEvent {
  std::string lease_uid;
  bool is_warning = false;
  const char* reason = "";
  std::string message;
  WallTime time = wall_now();
};

// Throws as Connection does.
void post_event(const LeaseEvent& event, const ObjectName& lease, const std::string& reporter,
                Connection& connection, Instant deadline);

}  // namespace leasehold::kube
