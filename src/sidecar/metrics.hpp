#pragma once

#include <array>
#include <mutex>
#include <string>

#include "api/routes.hpp"
#include "election/events.hpp"
#include "kube/connection.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Counts from any thread, and writes Prometheus's text format.
class Metrics {
 public:
  explicit Metrics(kube::ObjectName lease) : lease_(std::move(lease)) {}

  void count_notice(const election::Notice& notice);
  void count_reply(election::Operation operation, election::Outcome outcome, Duration took);
  void count_watch(bool failed);

  std::string render(const api::View& view, const api::StatusFormatter& formatter,
                     const api::AppApi& app_api, const Log& log);

 private:
  static constexpr std::array<Duration, 11> kBuckets{1ms,   2500us, 5ms,   10ms, 25ms,  50ms,
                                                     100ms, 250ms,  500ms, 1s,   2500ms};
  struct Requests {
    std::array<std::uint64_t, kBuckets.size()> within{};
    std::uint64_t count = 0;
    Duration time{};
    std::uint64_t errors = 0;
  };
  struct Counts {
    std::uint64_t terms_started = 0;
    std::array<std::uint64_t, election::kReasonNames.size()> terms_ended{};
    std::array<Requests, election::kOperationNames.size()> requests{};
    std::uint64_t conflicts = 0;
    std::uint64_t watches_opened = 0;
    std::uint64_t watch_errors = 0;
  };
  class Page;

  static void render_ride(Page& page, const api::View& view);
  static void render_requests(Page& page, const Counts& counts);

  const kube::ObjectName lease_;
  std::mutex mutex_;
  Counts counts_;
};

}  // namespace leasehold::sidecar
