#pragma once

#include <optional>

#include "operator/election.hpp"

namespace leasehold::operating {

// One row of `list`, and the head of `describe`.
struct Overview {
  explicit Overview(const Election& election);

  std::string namespace_name;
  std::string name;
  std::string state;
  std::string holder;
  WallTime since;
  std::string reason;
  std::optional<std::size_t> successors;  // unknown if no sidecar is listed

  [[nodiscard]] OrderedJson to_json() const;
  bool operator==(const Overview&) const = default;
};

}  // namespace leasehold::operating
