#pragma once

#include <vector>

#include "election/types.hpp"
#include "kube/connection.hpp"
#include "kube/containers.hpp"
#include "kube/preference.hpp"
#include "kube/watch.hpp"

namespace leasehold::kube {

struct Label {
  std::string key;
  std::string value;
};

// Which Pod is ours, and what to look for in it.
struct OwnPod {
  ObjectName name;
  AppHints app;
  Label leader_label;
  Preference preference;
};

struct PodFacts {
  election::PodView view;
  bool labelled = false;
};

// Throws Error.
PodFacts decode_pod(const Json& pod, const OwnPod& own);

Watch::Handlers pod_handlers(const OwnPod& own, const std::function<void(const PodFacts&)>& on_pod,
                             const std::function<void(const std::string&)>& on_health);

// These make requests, and throw as Connection does.
std::vector<std::string> list_labelled_pods(const OwnPod& own, Connection& connection,
                                            Instant deadline);
void set_label(const ObjectName& pod, const Label& label, bool present, Connection& connection,
               Instant deadline);

}  // namespace leasehold::kube
