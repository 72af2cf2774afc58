#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace leasehold {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;  // for what people read
using Path = std::initializer_list<std::string_view>;

// Throws Error on anything malformed or beyond the limits.
Json parse_json(std::string_view text);
// Broken UTF-8 is replaced.
std::string to_text(const Json& value);
std::string to_text(const OrderedJson& value);

// A missing field is null, empty or 0, as in Go. One of another type throws Error.
const Json& field(const Json& object, Path path);
std::string text_field(const Json& object, Path path);
std::int64_t number_field(const Json& object, Path path);
std::uint64_t unsigned_field(const Json& object, Path path);
bool bool_field(const Json& object, Path path);
const Json& list_field(const Json& object, Path path);
// The epoch, unless it is a time.
WallTime time_field(const Json& object, Path path);

}  // namespace leasehold
