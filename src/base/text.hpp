#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace leasehold {

// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

std::string_view trim(std::string_view text);
// Changes only ASCII letters.
std::string to_lower(std::string_view text);
// Free of control characters.
bool is_one_line(std::string_view text);

// Shortens somebody else's text before we keep or repeat it.
std::string excerpt(std::string_view text);

// A JSON string literal. Control characters are escaped and broken UTF-8 is replaced.
std::string quote(std::string_view text);

std::string random_name(std::size_t length);

std::string base64_encode(std::string_view bytes);
std::optional<std::string> base64_decode(std::string_view text);

// RFC 3339 with the six fractional digits that the API server insists on.
std::string format_time(WallTime time);
std::optional<WallTime> parse_time(const std::string& text);

}  // namespace leasehold
