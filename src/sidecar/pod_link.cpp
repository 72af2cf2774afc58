#include "sidecar/pod_link.hpp"

#include "base/background.hpp"

namespace leasehold::sidecar {

PodLink::PodLink(const kube::OwnPod& pod, kube::Watch::Timing timing, Duration lease_duration,
                 kube::Credentials& credentials, api::Election& election, Log& log)
    : election_(election),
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
}

void PodLink::flush(Instant deadline) {
  if (labeller_) labeller_->flush(deadline);
}

void PodLink::set_leading(bool leading) {
  if (labeller_) labeller_->set_leading(leading);
}

void PodLink::on_pod(const kube::PodFacts& facts) {
  if (labeller_) labeller_->set_labelled(facts.labelled);
  election_.submit(election::PodSeen{facts.view});
}

}  // namespace leasehold::sidecar
