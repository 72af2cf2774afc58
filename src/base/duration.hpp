#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace leasehold {

// Go's syntax ("500ms", "1m30s", "1.5h"), without negative values.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration span);

}  // namespace leasehold
