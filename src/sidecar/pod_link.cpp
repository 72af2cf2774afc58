#include "sidecar/pod_link.hpp"

#include <thread>

#include "base/background.hpp"
#include "base/backoff.hpp"

namespace leasehold::sidecar {
namespace {

constexpr Duration kSlowestRanking = 1min;

}  // namespace

PodLink::PodLink(const kube::OwnPod& pod, kube::Watch::Timing timing, Duration lease_duration,
                 kube::Credentials& credentials, api::Election& election, Log& log)
    : pod_(pod),
      timing_(timing),
      credentials_(credentials),
      log_(log),
      election_(election),
      watch_(
          credentials, pod.name, timing,
          kube::pod_handlers(
              pod, [this](const auto& facts) { on_pod(facts); },
              [this](const auto& error) { election_.submit(election::PodWatchChanged{error}); })) {
  if (!pod.leader_label.key.empty())
    labeller_.emplace(pod, timing, lease_duration, credentials, log);
}

void PodLink::start() {
  run_in_background([this] { watch_.run(); });
  if (labeller_) run_in_background([this] { labeller_->run(); });
  if (pod_.preference.is_given()) run_in_background([this] { rank(); });
}

void PodLink::flush(Instant deadline) {
  if (labeller_) labeller_->flush(deadline);
}

void PodLink::set_leading(bool leading) {
  if (labeller_) labeller_->set_leading(leading);
}

// The election doesn't wait for this: any leader is better than none.
void PodLink::rank() {
  for (Backoff backoff{timing_.longest_backoff, kSlowestRanking};;
       std::this_thread::sleep_for(backoff.next())) {
    try {
      kube::Connection connection{credentials_};
      const election::Priority priority = kube::look_up_priority(
          pod_.name, pod_.preference, connection, BootClock::now() + timing_.request_timeout);
      log_.write(Level::info, "worked out the priority", {{"priority", std::to_string(priority)}});
      election_.submit(election::Ranked{priority});
      return;
    } catch (const Error& error) {
      log_.problem("cannot work out the priority, which stays 0", error.what());
    }
  }
}

void PodLink::on_pod(const kube::PodFacts& facts) {
  if (labeller_) labeller_->set_labelled(facts.labelled);
  election_.submit(election::PodSeen{facts.view});
}

}  // namespace leasehold::sidecar
