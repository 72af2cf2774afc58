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
      watch_(credentials, lease, timing,
             kube::lease_handlers(lease,
                                  [this](const auto& event) {
                                    if (const auto* changed =
                                            std::get_if<election::WatchChanged>(&event)) {
                                      metrics_.count_watch(!changed->error.empty());
                                    }
                                    election_.submit(event);
                                  })),
      requests_(credentials, std::bind_front(&LeaseLink::perform, this),
                [this](election::Replied reply) { election_.submit(std::move(reply)); }) {}

void LeaseLink::start() {
  run_in_background([this] { watch_.run(); });
  requests_.start();
}

void LeaseLink::carry_out(election::Effects& effects) {
  for (const election::RequestId id : effects.abandoned) requests_.abandon(id);
  for (election::Request& request : effects.requests) requests_.send(std::move(request));
  if (effects.replace_watch) {
    log_.write(Level::debug, "replacing a silent watch");
    watch_.replace();
  }
}

election::Replied LeaseLink::perform(const election::Request& request,
                                     kube::Connection& connection) {
  constexpr std::array kOutcomeNames{"done", "absent", "conflict", "refused", "unknown"};
  const Watchdog::Task task{watchdog_, "a request for the Lease", request.deadline};
  const Instant sent = BootClock::now();
  election::Replied reply = kube::perform(request, lease_, connection);
  const Duration took = BootClock::now() - sent;
  reply.time_to_connect = std::max(connection.connected_at(), sent) - sent;
  metrics_.count_reply(request.operation, reply.outcome, took);
  if (log_.shows(Level::debug)) {
    log_.write(Level::debug, "request",
               {{"operation", name_of(request.operation)},
                {"outcome", kOutcomeNames.at(static_cast<int>(reply.outcome))},
                {"took", format_duration(took)}});
  }
  return reply;
}

}  // namespace leasehold::sidecar
