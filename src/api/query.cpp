#include "api/query.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/duration.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold::api {
namespace {

[[noreturn]] void refuse(const char* name, const std::string& value, std::string_view wanted) {
  throw BadParameter("The parameter \"{}\" must be {}, not {}.", name, wanted,
                     quote(excerpt(value)));
}

}  // namespace

Query::Query(const http::QueryParameters& given, std::initializer_list<std::string_view> known)
    : given_(given) {
  for (const auto& [name, value] : given) {
    if (std::ranges::find(known, name) == known.end()) {
      const std::string taken =
          known.size() == 0 ? "none" : fmt::to_string(fmt::join(known.begin(), known.end(), ", "));
      throw BadParameter("The parameter {} is unknown. This route takes {}.", quote(excerpt(name)),
                         taken);
    }
    if (given.count(name) > 1) {
      throw BadParameter("The parameter \"{}\" is given more than once.", name);
    }
  }
}

std::optional<std::string> Query::text(const char* name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return std::nullopt;
  return found->second;
}

std::optional<Duration> Query::duration(const char* name, Duration longest) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto parsed = parse_duration(*value);
  if (!parsed) refuse(name, *value, "a duration such as 500ms or 30s");
  if (*parsed > longest) refuse(name, *value, "at most " + format_duration(longest));
  return parsed;
}

std::optional<std::uint64_t> Query::number(const char* name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  const auto parsed = parse_unsigned(*value);
  if (!parsed) refuse(name, *value, "a whole number");
  return parsed;
}

std::optional<bool> Query::flag(const char* name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  if (*value != "true" && *value != "false") refuse(name, *value, "true or false");
  return *value == "true";
}

Duration Query::wait(Duration otherwise) const {
  return duration("wait", limits::kLongestWait).value_or(otherwise);
}

}  // namespace leasehold::api
