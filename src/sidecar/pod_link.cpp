#include "sidecar/pod_link.hpp"

#include <thread>

#include "base/background.hpp"
#include "base/backoff.hpp"

namespace leasehold::sidecar {

PodLink::PodLink(const kube::OwnPod& pod, kube::Watch::Timing timing, Duration lease_duration,
                 kube::Credentials& credentials, api::Election& election, Log& log)
    : pod_(pod),
      timing_(timing),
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
  run_in_background([this] { watch_.run(); });
  run_in_background([this] { await_signal(); });
  if (labeller_) run_in_background([this] { labeller_->run(); });
}

void PodLink::flush(Instant deadline) {
  if (labeller_) labeller_->flush(deadline);
}

void PodLink::set_leading(bool leading) {
  if (labeller_) labeller_->set_leading(leading);
}

// A fresh read, since the watch may not have shown the deletion or an eviction yet. A later one
// only finds less grace left.
void PodLink::await_signal() {
  (void)signalled_.wait(kNever);
  kube::Connection connection{credentials_};
  for (Backoff backoff{timing_.longest_backoff};; std::this_thread::sleep_for(backoff.next())) {
    std::unique_lock lock{mutex_};
    const std::string uid = uid_;
    lock.unlock();
    try {
      if (signal_proves_app_exit(pod_, uid, connection,
                                 BootClock::now() + timing_.request_timeout)) {
        log_.write(Level::info, "the Pod shows that the app has exited");
        election_.submit(election::AppExited{});
      }
      return;
    } catch (const Error& error) {
      log_.problem("cannot tell from the Pod whether the app has exited", error.what());
    }
  }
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
