#pragma once

#include <string>
#include <vector>

#include "election/events.hpp"

// The annotations behind --priority. A spoilt one reads as missing.
namespace leasehold::kube {

inline constexpr const char* kPriorities = "leasehold/priorities";
inline constexpr const char* kHolderPriority = "leasehold/holder-priority";

// Each is empty if there is nothing to say.
std::string encode_priorities(const std::vector<election::Priority>& priorities);
std::string encode_holder_priority(const election::Request& request);

std::vector<election::Priority> decode_priorities(std::string_view text);
// An elector that knows nothing of priorities leaves its predecessor's in place, so it has a name.
election::Priority decode_holder_priority(std::string_view text, std::string_view holder);

}  // namespace leasehold::kube
