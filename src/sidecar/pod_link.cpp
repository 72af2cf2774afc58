#include "sidecar/pod_link.hpp"

#include <thread>

namespace leasehold::sidecar {

PodLink::PodLink(const kube::OwnPod& pod, kube::Watch::Timing timing, Duration lease_duration,
                 kube::Credentials& credentials, api::Election& election, Log& log)
    : pod_(pod),
      request_timeout_(timing.request_timeout),
      credentials_(credentials),
      election_(election),
      log_(log),
      watch_(
          credentials, pod.name, timing,
          kube::pod_handlers(
              pod, [this](const auto& facts) { on_pod(facts); },
              [this](const auto& error) { election_.submit(election::PodWatchChanged{error}); })) {
  if (!pod.leader_label.key.empty())
    labeller_.emplace(pod, timing, lease_duration, credentials, log);
}

void PodLink::start() {
  std::thread{[this] { watch_.run(); }}.detach();
  if (labeller_) std::thread{[this] { labeller_->run(); }}.detach();
}

void PodLink::flush(Instant deadline) {
  if (labeller_) labeller_->flush(deadline);
}

void PodLink::set_leading(bool leading) {
  if (labeller_) labeller_->set_leading(leading);
}

// A fresh read, since the watch may not have shown the deletion or an eviction yet.
void PodLink::check_whether_app_has_exited() {
  const std::scoped_lock lock{mutex_};
  std::thread{[this, uid = uid_] {
    try {
      kube::Connection connection{credentials_};
      if (signal_proves_app_exit(pod_, uid, connection, BootClock::now() + request_timeout_)) {
        log_.write(Level::info, "the Pod shows that the app has exited");
        election_.submit(election::AppExited{});
      }
    } catch (const Error& error) {
      log_.problem("cannot tell from the Pod whether the app has exited", error.what());
    }
  }}.detach();
}

void PodLink::on_pod(const kube::PodFacts& facts) {
  {
    const std::scoped_lock lock{mutex_};
    uid_ = facts.uid;
  }
  if (labeller_) labeller_->set_labelled(facts.labelled);
  election_.submit(election::PodSeen{facts.view});
}

}  // namespace leasehold::sidecar
