#include "sidecar/labeller.hpp"

#include <thread>

#include "base/backoff.hpp"

namespace leasehold::sidecar {

Labeller::Labeller(kube::OwnPod pod, kube::Watch::Timing timing, Duration sweep_period,
                   kube::Credentials& credentials, Log& log)
    : pod_(std::move(pod)),
      timing_(timing),
      sweep_period_(sweep_period),
      connection_(credentials),
      log_(log) {}

void Labeller::run() {
  Backoff backoff{timing_.longest_backoff};
  while (true) {
    (void)changed_.wait(sweep_at_);
    busy_ = true;
    changed_.lower();
    bool failed = false;
    // Each goes ahead even if the other fails.
    for (const auto chore : {&Labeller::strip_others, &Labeller::correct_own}) {
      try {
        (this->*chore)();
      } catch (const Error& error) {
        log_.problem("cannot keep the leader label", error.what());
        failed = true;
      }
    }
    if (failed) {
      std::this_thread::sleep_for(backoff.next());
      changed_.raise();
    } else {
      backoff.reset();
      busy_ = false;
    }
  }
}

void Labeller::set_leading(bool leading) {
  leading_ = leading;
  sweep_at_ = leading ? kLongAgo : kNever;
  changed_.raise();
}

void Labeller::flush(Instant deadline) {
  while ((changed_.raised() || busy_) && BootClock::now() < deadline)
    std::this_thread::sleep_for(200us);
}

void Labeller::set_labelled(bool labelled) {
  if (labelled_.exchange(labelled) != labelled) changed_.raise();
}

void Labeller::correct_own() {
  const bool wanted = leading_;
  // Noted first, so that the watch has the last word.
  if (labelled_.exchange(wanted) == wanted && !unsure_) return;
  unsure_ = true;  // a patch that fails may have landed
  set_label(pod_.name, pod_.leader_label, wanted, connection_,
            BootClock::now() + timing_.request_timeout);
  unsure_ = false;
}

// Repeated, since a cut-off leader's own patch may land after we have looked.
void Labeller::strip_others() {
  const Instant now = BootClock::now();
  Instant due = sweep_at_;
  if (now < due) return;
  for (auto& name : list_labelled_pods(pod_, connection_, now + timing_.request_timeout)) {
    if (name == pod_.name.name || !leading_) continue;
    set_label({&kube::kPods, pod_.name.namespace_name, std::move(name)}, pod_.leader_label, false,
              connection_, BootClock::now() + timing_.request_timeout);
  }
  sweep_at_.compare_exchange_strong(due, now + sweep_period_);
}

}  // namespace leasehold::sidecar
