#pragma once

#include <array>
#include <atomic>
#include <span>

#include "api/status_formatter.hpp"
#include "api/waiting.hpp"
#include "http/server.hpp"

namespace leasehold::api {

enum class Verdict : std::uint8_t { granted, not_leader, stale_token, expiring };
inline constexpr std::array kVerdictNames{"granted", "not_leader", "stale_token", "expiring"};

// The HTTP API of one listener.
class Routes {
 public:
  // For the app. With a secret, every request must carry it.
  Routes(Election& election, const StatusFormatter& formatter, std::string secret, int places);
  // For the network: read-only, and never a grant.
  Routes(Election& election, const StatusFormatter& formatter,
         std::function<std::string()> metrics);

  http::Answer answer(const http::Incoming& request);

  [[nodiscard]] int waiting() const { return room_.taken(); }
  [[nodiscard]] std::uint64_t fence_answers(std::size_t verdict) const {
    return fence_answers_.at(verdict);
  }

 private:
  struct Route {
    std::string_view method;
    std::string_view path;
    http::Answer (Routes::*handle)(const http::Incoming&);
  };
  static const std::array<Route, 10> kAppRoutes;
  static const std::array<Route, 3> kOpsRoutes;

  // routes.cpp
  http::Answer dispatch(const http::Incoming& request);
  [[nodiscard]] bool is_authorised(std::string_view authorization) const;
  http::Answer get_name(const http::Incoming& request);
  http::Answer get_leader(const http::Incoming& request);
  http::Answer get_status(const http::Incoming& request);
  http::Answer get_fence(const http::Incoming& request);
  http::Answer get_stop(const http::Incoming& request);
  http::Answer post_stop(const http::Incoming& request);
  http::Answer post_drain(const http::Incoming& request);
  http::Answer post_start(const http::Incoming& request);
  http::Answer get_health(const http::Incoming& request);
  http::Answer get_metrics(const http::Incoming& request);
  // With an owner, the wait counts as its heartbeat.
  View long_poll(View view, const Wait& wait, const std::optional<election::Owner>& owner);

  // streams.cpp
  http::Answer get_events(const http::Incoming& request);
  http::Answer attach(const http::Incoming& request, const election::Start& start, bool lifeline);
  void send_events(const http::Send& send, int socket, Instant arrived,
                   const election::Owner& owner, std::uint64_t attachment);

  Election& election_;
  const StatusFormatter& formatter_;
  std::span<const Route> routes_;
  std::string secret_;
  std::function<std::string()> metrics_;
  WaitingRoom room_;
  std::array<std::atomic<std::uint64_t>, kVerdictNames.size()> fence_answers_{};
  std::mutex attachment_mutex_;
  std::shared_ptr<Signal> attachment_ended_;  // the latest attachment's stream has been closed
};

}  // namespace leasehold::api
