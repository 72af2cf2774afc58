#pragma once

#include "kube/profile.hpp"

namespace leasehold::kube {

// The first file to define a name wins. Without `context`, the current one. Throws Error.
Profile read_kubeconfigs(const std::vector<std::string>& paths, std::string context);

}  // namespace leasehold::kube
