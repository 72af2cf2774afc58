#include "sidecar/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/background.hpp"
#include "base/fd.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold::sidecar {
namespace {

constexpr std::array kLevelNames{"debug", "info", "warn", "error"};
constexpr Duration kSummaryPeriod = 1min;
constexpr std::size_t kDistinctProblems = 16;

bool is_plain_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '=';
  });
}

std::string format_line(bool json, Level level, const char* message, const Log::Fields& fields) {
  const std::string time = format_time(wall_now());
  const char* level_name = kLevelNames.at(static_cast<int>(level));
  if (json) {
    OrderedJson record{{"time", time}, {"level", level_name}, {"msg", message}};
    for (const auto& [name, value] : fields) record[name] = value;
    return to_text(record) + "\n";
  }
  std::string line = fmt::format("{} {:5} {}", time, level_name, message);
  for (const auto& [name, value] : fields) {
    line += fmt::format(" {}={}", name, is_plain_word(value) ? value : quote(value));
  }
  return line + "\n";
}

void write_all(std::string_view text) {
  while (!text.empty() && poll_until(STDERR_FILENO, POLLOUT, kNever)) {
    const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
    if (count < 0 && errno != EAGAIN) return;
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

}  // namespace

Log::Log(Options options) : options_(options) {
  run_in_background([this] { drain(); });
}

void Log::write(Level level, const char* message, const Fields& fields) {
  if (!shows(level)) return;
  const std::string line = format_line(options_.json, level, message, fields);
  const std::scoped_lock lock{mutex_};
  if (backlog_.size() + line.size() > limits::kLogBacklog) {
    ++dropped_;
    return;
  }
  backlog_ += line;
  changed_.notify_all();
}

bool Log::problem(const char* message, const std::string& cause) {
  const Instant now = BootClock::now();
  std::unique_lock lock{mutex_};
  std::erase_if(problems_,
                [&](const auto& old) { return now - old.second.seen_at > kSummaryPeriod; });
  // A cause that differs each time must not flood the log either.
  const bool has_room = problems_.size() < kDistinctProblems || problems_.contains(cause);
  const auto [entry, is_new] = problems_.try_emplace(has_room ? cause : "", Repeats{now, now});
  Repeats& repeats = entry->second;
  repeats.seen_at = now;
  Fields fields{{"error", cause}};
  if (!is_new) {
    ++repeats.unsaid;
    if (now - repeats.said_at < kSummaryPeriod) return false;
    fields.emplace_back("repeats", std::to_string(repeats.unsaid));
    repeats = {now, now};
  }
  lock.unlock();
  write(Level::error, message, fields);
  return true;
}

void Log::flush(Duration longest_wait) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, longest_wait, [&] { return backlog_.empty() && !writing_; });
}

void Log::drain() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return !backlog_.empty(); });
    const std::string lines = std::exchange(backlog_, {});
    writing_ = true;
    lock.unlock();
    write_all(lines);
    lock.lock();
    writing_ = false;
    changed_.notify_all();
  }
}

}  // namespace leasehold::sidecar
