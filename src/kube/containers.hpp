#pragma once

#include "base/json.hpp"
#include "election/types.hpp"

namespace leasehold::kube {

// How to find the app among a Pod's containers.
struct AppHints {
  std::string container;       // its name, if the user gave one
  std::string address_ending;  // of our own URL, in a pod with several sidecars
};

// What a Pod's containers show of the app. Throws Error.
election::PodView view_of_pod(const Json& pod, const AppHints& hints);

}  // namespace leasehold::kube
