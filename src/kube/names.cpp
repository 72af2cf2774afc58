#include "kube/names.hpp"

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::kube {
namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestName = 253;

bool is_lower_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_alphanumeric(char c) { return is_lower_alphanumeric(c) || (c >= 'A' && c <= 'Z'); }

bool is_word(std::string_view word, bool (*is_letter)(char), std::string_view inner_marks) {
  return !word.empty() && is_letter(word.front()) && is_letter(word.back()) &&
         std::ranges::all_of(word, [&](char c) {
           return is_letter(c) || inner_marks.find(c) != std::string_view::npos;
         });
}

bool is_subdomain(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName &&
         std::ranges::all_of(std::views::split(name, '.'), [](auto part) {
           return is_word({part.begin(), part.end()}, is_lower_alphanumeric, "-");
         });
}

bool is_label_word(std::string_view word) {
  return word.size() <= kLongestLabel && is_word(word, is_alphanumeric, "-_.");
}

}  // namespace

void check_object_name(std::string_view name, std::string_view setting) {
  if (is_subdomain(name)) return;
  throw Error(
      "{} {} is not a Kubernetes name; use up to {} lower-case letters, digits, '-' and '.', with "
      "a letter or digit at each end",
      setting, quote(excerpt(name)), kLongestName);
}

void check_namespace(std::string_view name, std::string_view setting) {
  if (name.size() <= kLongestLabel && is_word(name, is_lower_alphanumeric, "-")) return;
  throw Error(
      "{} {} is not a namespace's name; use up to {} lower-case letters, digits and '-', with a "
      "letter or digit at each end",
      setting, quote(excerpt(name)), kLongestLabel);
}

void check_label(std::string_view key, std::string_view value, std::string_view setting) {
  const std::size_t slash = key.find('/');
  if ((slash == std::string_view::npos || is_subdomain(key.substr(0, slash))) &&
      is_label_word(key.substr(slash + 1)) && is_label_word(value)) {
    return;
  }
  throw Error(
      "{} must be [PREFIX/]KEY=VALUE, such as role=leader, each part with up to {} letters, "
      "digits, '-', '_' and '.'",
      setting, kLongestLabel);
}

}  // namespace leasehold::kube
