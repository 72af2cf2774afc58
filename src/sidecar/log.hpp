#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace leasehold::sidecar {

enum class Level : std::uint8_t { debug, info, warn, error };

// Lines go to stderr from a thread of their own, so that a blocked pipe delays nothing.
// Lives until the process exits.
class Log {
 public:
  struct Options {
    Level level = Level::info;
    bool json = false;
  };
  // Messages are fixed. Anybody else's text goes into a field, where it is quoted.
  using Fields = std::vector<std::pair<const char*, std::string>>;

  explicit Log(Options options);

  [[nodiscard]] bool shows(Level level) const { return level >= options_.level; }
  void write(Level level, const char* message, const Fields& fields = {});
  // Says it once, and then at most once a minute with a count. True if it wrote a line.
  bool problem(const char* message, const std::string& cause);
  void flush(Duration longest_wait);
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  struct Repeats {
    Instant said_at;
    Instant seen_at;
    int unsaid = 0;
  };

  [[noreturn]] void drain();

  const Options options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string backlog_;
  bool writing_ = false;
  std::atomic<std::uint64_t> dropped_ = 0;
  std::map<std::string, Repeats> problems_;
};

}  // namespace leasehold::sidecar
