#include "operator/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace leasehold::operating {
namespace {

constexpr std::size_t kMostNames = 10;
constexpr std::size_t kColumnGap = 3;

// UTF-8 has a second range of control characters, which terminals also obey.
std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto letter = static_cast<unsigned char>(text[at]);
    const bool is_high_control =
        letter == 0xc2 && at + 1 < text.size() && static_cast<unsigned char>(text[at + 1]) < 0xa0;
    if (is_high_control) letter = static_cast<unsigned char>(text[++at]);
    if (is_high_control || letter < ' ' || letter == 0x7f) {
      safe += fmt::format("\\x{:02x}", letter);
    } else {
      safe += text[at];
    }
  }
  return safe;
}

void write_out(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw Error("cannot write to standard output: {}", errno_text());
  }
}

const Flag* interrupt_flag = nullptr;

}  // namespace

void print_line(std::string_view line) { write_out(printable(line) + '\n'); }

void print_json(const OrderedJson& value) {
  write_out(value.dump(-1, ' ', true, OrderedJson::error_handler_t::replace) + '\n');
}

void tell(std::string_view line) { (void)std::fprintf(stderr, "%s\n", printable(line).c_str()); }

void Table::add(std::vector<std::string> cells) {
  widths_.resize(std::max(widths_.size(), cells.size()));
  for (std::size_t column = 0; column < cells.size(); ++column) {
    cells[column] = cells[column].empty() ? "-" : printable(cells[column]);
    widths_[column] = std::max(widths_[column], cells[column].size());
  }
  rows_.push_back(std::move(cells));
}

void Table::flush() {
  std::string text;
  for (const auto& cells : std::exchange(rows_, {})) {
    text += indent_;
    for (std::size_t column = 0; column + 1 < cells.size(); ++column) {
      text.append(cells[column]).append(widths_[column] + kColumnGap - cells[column].size(), ' ');
    }
    text.append(cells.back()).append("\n");
  }
  write_out(text);
}

std::string roughly(Duration span) {
  if (span >= 48h) return fmt::format("{}d{}h", span / 24h, span % 24h / 1h);
  Duration unit = 1min;
  if (span < 10min) unit = 1s;
  if (span < 10s) unit = 100ms;
  if (span < 1s) unit = 1ms;
  if (span < 10ms) unit = 100us;
  return format_duration(std::max<Duration>(span - span % unit, 0s));
}

std::string time_between(WallTime then, WallTime now) {
  // Nanoseconds can't count much further.
  constexpr std::chrono::seconds kCentury = 100 * 365 * 24h;
  return roughly(std::clamp(std::chrono::floor<std::chrono::seconds>(now - then), 0s, kCentury));
}

std::string in_words(const std::vector<std::string>& names) {
  std::string words;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (at == kMostNames) return fmt::format("{} and {} more", words, names.size() - at);
    if (at > 0) words += at + 1 == names.size() ? " and " : ", ";
    words += names[at];
  }
  return words;
}

bool can_ask() { return isatty(STDIN_FILENO) == 1; }

bool confirm(std::string_view question) {
  (void)std::fprintf(stderr, "%s [y/N] ", printable(question).c_str());
  std::array<char, 16> line{};
  if (std::fgets(line.data(), line.size(), stdin) == nullptr) return false;
  const std::string answer = to_lower(trim(line.data()));
  return answer == "y" || answer == "yes";
}

const Flag& catch_interrupt() {
  static const Flag flag;
  interrupt_flag = &flag;
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_flag->raise(); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  return flag;
}

}  // namespace leasehold::operating
