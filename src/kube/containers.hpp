#pragma once

#include "election/types.hpp"
#include "kube/json.hpp"

namespace leasehold::kube {

// What a Pod's containers show of the app. `app_container` is its name, if the user gave one.
// Throws Error.
election::PodView view_of_pod(const Json& pod, const std::string& app_container);

}  // namespace leasehold::kube
