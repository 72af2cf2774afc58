#pragma once

#include "api/status_formatter.hpp"
#include "sidecar/coordinator.hpp"
#include "sidecar/event_sender.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Tells operators what each step changed, in the log and in Events. Runs under the coordinator's
// lock.
class Narrator {
 public:
  using Record = std::function<void(kube::LeaseEvent)>;
  Narrator(const api::StatusFormatter& formatter, Log& log, Record record)
      : formatter_(formatter), log_(log), record_(std::move(record)) {}

  void narrate(const Coordinator::Step& step);

 private:
  void tell_notice(const Coordinator::Step& step, const election::Notice& notice);
  void tell_error(const Coordinator::Step& step);
  void tell_role(const Coordinator::Step& step);
  void tell_ride(const Coordinator::Step& step);

  const api::StatusFormatter& formatter_;
  Log& log_;
  Record record_;
  bool error_was_logged_ = false;
  Instant error_event_at_ = kNever;
};

}  // namespace leasehold::sidecar
