#include "base/json.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold {
namespace {

// Before parsing, since a tree takes far more memory than its text, and copying one recurses.
void check_shape(std::string_view text) {
  int depth = 0;
  int values = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    const bool opens = letter == '{' || letter == '[';
    if (opens && ++depth > limits::kJsonDepth) {
      throw Error("the JSON is nested deeper than {} levels", limits::kJsonDepth);
    }
    if (letter == '}' || letter == ']') --depth;
    if ((opens || letter == ',') && ++values > limits::kJsonValues) {
      throw Error("the JSON has more than {} values", limits::kJsonValues);
    }
  }
}

[[noreturn]] void refuse_type(Path path, std::string_view wanted) {
  throw Error("the field {} is not {}", *(path.end() - 1), wanted);
}

}  // namespace

Json parse_json(std::string_view text) {
  check_shape(text);
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_object()) throw Error("it is not a JSON object");
  return value;
}

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string to_text(const OrderedJson& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& field(const Json& object, Path path) {
  static const Json null;
  const Json* value = &object;
  for (const std::string_view key : path) {
    if (!value->is_object() && !value->is_null()) refuse_type(path, "inside an object");
    const auto found = value->find(key);
    if (found == value->end()) return null;
    value = &*found;
  }
  return *value;
}

std::string text_field(const Json& object, Path path) {
  const Json& value = field(object, path);
  if (value.is_null()) return "";
  if (!value.is_string()) refuse_type(path, "a string");
  return value.get<std::string>();
}

std::int64_t number_field(const Json& object, Path path) {
  const Json& value = field(object, path);
  if (value.is_null()) return 0;
  if (!value.is_number_integer() || value.get<double>() > INT32_MAX || value < INT32_MIN) {
    refuse_type(path, "a 32-bit integer");
  }
  return value.get<std::int64_t>();
}

std::uint64_t unsigned_field(const Json& object, Path path) {
  const Json& value = field(object, path);
  if (value.is_null()) return 0;
  if (!value.is_number_unsigned()) refuse_type(path, "a whole number");
  return value.get<std::uint64_t>();
}

bool bool_field(const Json& object, Path path) {
  const Json& value = field(object, path);
  if (!value.is_null() && !value.is_boolean()) refuse_type(path, "true or false");
  return value == true;
}

const Json& list_field(const Json& object, Path path) {
  const Json& value = field(object, path);
  if (!value.is_null() && !value.is_array()) refuse_type(path, "a list");
  return value;
}

WallTime time_field(const Json& object, Path path) {
  return parse_time(text_field(object, path)).value_or(WallTime{});
}

}  // namespace leasehold
