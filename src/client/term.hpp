#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

#include "client/candidacy.hpp"

namespace leasehold::client {

// One term as `exec` sees it: whether the command must stop, and by when it must be dead. While
// this object lives, the kernel kills our process, and so the command, if we sleep through that.
class Term {
 public:
  struct Ending {
    std::string reason;       // as the sidecar names them
    std::string explanation;  // for people
  };

  // Whether enough of the grant is left to start on.
  static bool can_begin(const Reply& grant);

  Term(const Reply& grant, std::optional<Duration> stop_timeout);
  Term(const Term&) = delete;
  Term& operator=(const Term&) = delete;
  ~Term();

  void update(const Candidacy::News& news);
  // Starts the stop timeout. Only the first ending counts.
  void end(Ending ending);
  // Later renewals give no more time.
  void stop_extending();

  [[nodiscard]] std::uint64_t token() const { return token_; }
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  // No other pod can lead until then.
  [[nodiscard]] Instant safe_until() const { return safe_until_; }
  // When the term ends for want of a renewal.
  [[nodiscard]] Instant notice_time() const { return safe_until_ - notice_; }
  [[nodiscard]] Instant kill_time() const;

 private:
  [[nodiscard]] Duration kill_margin() const;
  void extend(const Reply& status);

  std::uint64_t token_;
  std::optional<Duration> stop_timeout_;
  Instant safe_until_ = kLongAgo;
  Duration notice_{};
  bool can_extend_ = true;
  std::optional<Ending> ending_;
  Instant stop_by_ = kNever;
  timer_t self_destruct_{};
};

inline constexpr Duration kDefaultStopTimeout = 30s;

}  // namespace leasehold::client
