#pragma once

#include <array>
#include <atomic>

#include "api/status_formatter.hpp"
#include "api/waiting_room.hpp"

namespace leasehold::api {

enum class Verdict : std::uint8_t { granted, not_leader, stale_token, expiring };
inline constexpr std::array kVerdictNames{"granted", "not_leader", "stale_token", "expiring"};

// The routes on which the app asks whether it leads. Each request is a heartbeat, and each yes is a
// grant.
class GrantRoutes {
 public:
  GrantRoutes(Election& election, const StatusFormatter& formatter, WaitingRoom& room)
      : election_(election), formatter_(formatter), room_(room) {}

  void get_name(const http::ServerRequest& request, http::Exchange& exchange);
  void get_leader(const http::ServerRequest& request, http::Exchange& exchange);
  void get_fence(const http::ServerRequest& request, http::Exchange& exchange);
  void get_stop(const http::ServerRequest& request, http::Exchange& exchange);

  // Any thread may call this.
  [[nodiscard]] std::uint64_t fence_answers(std::size_t verdict) const {
    return fence_answers_.at(verdict);
  }

 private:
  // What a request to /fence asks for.
  struct Demand {
    std::optional<election::Token> token;
    Duration validity;
  };

  void answer_name(http::Exchange& exchange, View view, const election::Owner& owner,
                   Instant deadline);
  void answer_fence(http::Exchange& exchange, View view, const election::Owner& owner,
                    const Demand& demand, Instant arrived);
  [[nodiscard]] Verdict judge(const View& view, const Demand& demand) const;
  [[nodiscard]] Wait within_grant(Wait wait, const View& view) const;

  Election& election_;
  const StatusFormatter& formatter_;
  WaitingRoom& room_;
  std::array<std::atomic<std::uint64_t>, kVerdictNames.size()> fence_answers_{};
};

}  // namespace leasehold::api
