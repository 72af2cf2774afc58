#include "sidecar/lease_link.hpp"

#include "base/background.hpp"
#include "base/duration.hpp"
#include "kube/lease.hpp"

namespace leasehold::sidecar {

LeaseLink::LeaseLink(const kube::ObjectName& lease, kube::Watch::Timing timing,
                     kube::Credentials& credentials, api::Election& election, Metrics& metrics,
                     Watchdog& watchdog, Log& log)
    : lease_(lease),
      election_(election),
      metrics_(metrics),
      watchdog_(watchdog),
      log_(log),
      connection_(credentials),
      watch_(credentials, lease, timing, kube::lease_handlers(lease, [this](const auto& event) {
               if (const auto* changed = std::get_if<election::WatchChanged>(&event)) {
                 metrics_.count_watch(!changed->error.empty());
               }
               election_.submit(event);
             })) {}

void LeaseLink::start() {
  run_in_background([this] { watch_.run(); });
  run_in_background([this] { make_requests(); });
}

void LeaseLink::carry_out(election::Effects& effects) {
  if (effects.request) {
    {
      const std::scoped_lock lock{mutex_};
      request_ = std::move(effects.request);
    }
    asked_.notify_one();
  }
  if (effects.replace_watch) {
    log_.write(Level::debug, "replacing a silent watch");
    watch_.replace();
  }
}

void LeaseLink::make_requests() {
  constexpr std::array kOutcomeNames{"done", "absent", "conflict", "refused", "unknown"};
  while (true) {
    std::unique_lock lock{mutex_};
    asked_.wait(lock, [&] { return request_.has_value(); });
    const election::Request request = *std::exchange(request_, std::nullopt);
    lock.unlock();

    const Watchdog::Task task{watchdog_, "a request for the Lease", request.deadline};
    const Instant sent = BootClock::now();
    election::Replied reply = kube::perform(request, lease_, connection_);
    const Duration took = BootClock::now() - sent;
    metrics_.count_reply(request.operation, reply.outcome, took);
    if (log_.shows(Level::debug)) {
      log_.write(Level::debug, "request",
                 {{"operation", name_of(request.operation)},
                  {"outcome", kOutcomeNames.at(static_cast<int>(reply.outcome))},
                  {"took", format_duration(took)}});
    }
    election_.submit(std::move(reply));
  }
}

}  // namespace leasehold::sidecar
