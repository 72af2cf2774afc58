#include "base/text.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace leasehold {
namespace {

unsigned char* as_bytes(char* text) { return reinterpret_cast<unsigned char*>(text); }
const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char letter) { return letter < ' '; });
}

std::string excerpt(std::string_view text) {
  if (text.size() <= limits::kQuotedText) return std::string{text};
  return std::string{text.substr(0, limits::kQuotedText)} + "...";
}

std::string quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string random_name(std::size_t length) {
  constexpr std::string_view kAlphabet = "abcdefghijkmnpqrstuvwxyz23456789";
  std::string name(length, ' ');
  if (getentropy(name.data(), length) != 0) throw Error("no random bytes: {}", errno_text());
  for (char& letter : name)
    letter = kAlphabet[static_cast<unsigned char>(letter) % kAlphabet.size()];
  return name;
}

std::string base64_encode(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(
      EVP_EncodeBlock(as_bytes(text.data()), as_bytes(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder{
      EVP_ENCODE_CTX_new(), &EVP_ENCODE_CTX_free};
  std::string bytes(text.size() + 3, '\0');
  int body = 0;
  int tail = 0;
  EVP_DecodeInit(decoder.get());
  if (EVP_DecodeUpdate(decoder.get(), as_bytes(bytes.data()), &body, as_bytes(text),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(decoder.get(), as_bytes(bytes.data()) + body, &tail) < 0) {
    return std::nullopt;
  }
  bytes.resize(body + tail);
  return bytes;
}

std::string format_time(WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::optional<WallTime> parse_time(const std::string& text) {
  std::tm fields{};
  const char* cursor = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (cursor == nullptr) return std::nullopt;
  WallTime time{std::chrono::seconds{timegm(&fields)}};
  if (*cursor == '.') {
    std::chrono::microseconds place = 1s;
    for (++cursor; *cursor >= '0' && *cursor <= '9'; ++cursor)
      time += (*cursor - '0') * (place /= 10);
  }
  std::tm zone{};
  cursor = strptime(cursor, "%z", &zone);
  if (cursor != text.c_str() + text.size()) return std::nullopt;
  time -= std::chrono::seconds{zone.tm_gmtoff};
  // A zone or a leap second can push the year beyond the four digits that we could write back.
  const auto year = std::chrono::year_month_day{std::chrono::floor<std::chrono::days>(time)}.year();
  if (year < std::chrono::year{0} || year > std::chrono::year{9999}) return std::nullopt;
  return time;
}

}  // namespace leasehold
