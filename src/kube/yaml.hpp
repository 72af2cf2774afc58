#pragma once

#include <string>

#include "base/json.hpp"

namespace leasehold::kube {

// Turns YAML into JSON as Kubernetes does: only the first document counts, the last of a repeated
// key wins, and aliases and merge keys are expanded. Throws an Error that repeats none of the text.
Json parse_yaml(const std::string& text);

}  // namespace leasehold::kube
