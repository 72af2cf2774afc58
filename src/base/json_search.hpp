#pragma once

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace leasehold {

// The first entry of a list that matches, else null.
template <typename Predicate>
const Json& find_in(const Json& object, Path list, const Predicate& matches) {
  static const Json none;
  const Json& entries = list_field(object, list);
  const auto found = std::find_if(entries.begin(), entries.end(), std::cref(matches));
  return found == entries.end() ? none : *found;
}

}  // namespace leasehold
