#pragma once

#include "base/json.hpp"

namespace leasehold::kube {

// Empty if the object has none of that name.
inline std::string annotation(const Json& object, std::string_view key) {
  return text_field(object, {"metadata", "annotations", key});
}

}  // namespace leasehold::kube
