#pragma once

#include <vector>

#include "election/types.hpp"
#include "kube/connection.hpp"
#include "kube/watch.hpp"

namespace leasehold::kube {

struct Label {
  std::string key;
  std::string value;
};

// Which Pod is ours, and what to look for in it.
struct OwnPod {
  ObjectName name;
  std::string app_container;  // the first one, if empty
  Label leader_label;
};

struct PodFacts {
  std::string uid;  // empty if the Pod is gone
  election::PodView view;
  bool labelled = false;
  // Until then the kubelet signals the sidecar only after the app has exited.
  WallTime ordered_shutdown_until = WallTime::min();
};

// Throws Error.
PodFacts decode_pod(const Json& pod, const OwnPod& own);

Watch::Handlers pod_handlers(const OwnPod& own, const std::function<void(const PodFacts&)>& on_pod,
                             const std::function<void(const std::string&)>& on_health);

// These make requests, and throw as Connection does.

// After a SIGTERM: whether the kubelet can only have sent it because the app has exited.
bool signal_proves_app_exit(const OwnPod& own, const std::string& uid, Connection& connection,
                            Instant deadline);
std::vector<std::string> list_labelled_pods(const OwnPod& own, Connection& connection,
                                            Instant deadline);
void set_label(const ObjectName& pod, const Label& label, bool present, Connection& connection,
               Instant deadline);

}  // namespace leasehold::kube
