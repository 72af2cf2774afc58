#include "base/duration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>

#include "base/text.hpp"

namespace leasehold {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};

constexpr std::array<Unit, 8> kUnits{{{"ns", 1ns},
                                      {"us", 1us},
                                      {"µs", 1us},
                                      {"μs", 1us},
                                      {"ms", 1ms},
                                      {"s", 1s},
                                      {"m", 1min},
                                      {"h", 1h}}};

// Removes the first `count` characters of `text`, or all of it, and returns them.
std::string_view take(std::string_view& text, std::size_t count) {
  const auto taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<Duration> take_term(std::string_view& text) {
  constexpr std::string_view kDigits = "0123456789";
  const auto whole = take(text, text.find_first_not_of(kDigits));
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take(text, text.find_first_not_of(kDigits));
  }
  const auto* unit =
      std::ranges::find(kUnits, take(text, text.find_first_of(".0123456789")), &Unit::name);
  if (unit == kUnits.end() || (whole.empty() && fraction.empty())) return std::nullopt;

  const auto count = whole.empty() ? 0 : parse_unsigned(whole);
  const auto most = static_cast<std::uint64_t>(Duration::max() / unit->length);
  if (!count || *count >= most) return std::nullopt;
  Duration part{};
  for (const char digit : std::views::reverse(fraction)) {
    part = (part + (digit - '0') * unit->length) / 10;
  }
  return static_cast<std::int64_t>(*count) * unit->length + part;
}

std::string in_units_of(Duration unit, Duration span) {
  std::string text = fmt::format("{}.{:09}", span / unit, (span % unit * (1s / unit)).count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration::zero();
  Duration total{};
  do {
    const auto term = take_term(text);
    if (!term || *term > Duration::max() - total) return std::nullopt;
    total += *term;
  } while (!text.empty());
  return total;
}

std::string format_duration(Duration span) {
  if (span > 0s && span < 1s) return in_units_of(1ms, span) + "ms";
  std::string text;
  if (span >= 1h) text += fmt::format("{}h", span / 1h);
  if (span % 1h >= 1min) text += fmt::format("{}m", span % 1h / 1min);
  if (span % 1min != 0s || text.empty()) text += in_units_of(1s, span % 1min) + "s";
  return text;
}

}  // namespace leasehold
