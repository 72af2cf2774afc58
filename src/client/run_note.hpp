#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/fd.hpp"

namespace leasehold::client {

// The file in --state-dir through which `exec` and `probe` share what they know of one run of the
// command. It counts only while `exec` holds its lock, so a killed container leaves nothing to
// mislead the next. Each run has a new file, so a slow probe can't mark a later run.
class RunNote {
 public:
  enum class Mark : std::uint8_t { started, stopping };

  // The run begins now, and lasts as long as this object. Makes the directory if it is missing.
  static RunNote begin(const std::string& directory);
  // Empty unless the command runs.
  static std::optional<RunNote> find(const std::string& directory);

  [[nodiscard]] Duration age() const;
  [[nodiscard]] bool has(Mark mark) const;
  // Never throws, since a full disk must not get in the way of a stop.
  void add(Mark mark) const;

 private:
  explicit RunNote(Fd file) : file_(std::move(file)) {}

  Fd file_;
};

}  // namespace leasehold::client
