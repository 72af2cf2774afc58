#include "kube/priorities.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <ranges>

#include "base/text.hpp"

namespace leasehold::kube {

std::string encode_priorities(const std::vector<election::Priority>& priorities) {
  return fmt::to_string(fmt::join(priorities, ","));
}

std::string encode_holder_priority(const election::Request& request) {
  return request.priority == 0 ? "" : fmt::format("{} {}", request.priority, request.holder);
}

std::vector<election::Priority> decode_priorities(std::string_view text) {
  std::vector<election::Priority> priorities;
  for (const auto part : std::views::split(text, ',')) {
    const auto number =
        static_cast<election::Priority>(parse_unsigned({part.begin(), part.end()}).value_or(0));
    const bool is_in_order = number > 0 && (priorities.empty() || number < priorities.back());
    if (!is_in_order || priorities.size() == election::kMostPriorities) return {};
    priorities.push_back(number);
  }
  return priorities;
}

election::Priority decode_holder_priority(std::string_view text, std::string_view holder) {
  const std::size_t space = text.find(' ');
  election::Priority priority = 0;
  if (space != std::string_view::npos && text.substr(space + 1) == holder) {
    std::from_chars(text.begin(), text.begin() + space, priority);
  }
  return priority;
}

}  // namespace leasehold::kube
