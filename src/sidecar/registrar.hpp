#pragma once

#include <condition_variable>
#include <mutex>

#include "api/status_formatter.hpp"
#include "base/backoff.hpp"
#include "kube/roster.hpp"
#include "sidecar/config.hpp"
#include "sidecar/coordinator.hpp"

namespace leasehold::sidecar {

// Keeps this pod's entry in the list of candidates, from its own thread and connection. It answers
// a roll call in its turn. Any other change waits for a quiet moment, out of a handover's way.
class Registrar {
 public:
  Registrar(const Config& config, kube::ObjectName roster, kube::Credentials& credentials,
            api::Election& election, const api::StatusFormatter& formatter, Log& log);

  void run();
  // Never blocks.
  void see(const Coordinator::Step& step);
  // Begins to take the entry out, and lets that finish before the process exits.
  void leave();
  void flush(Instant deadline);

 private:
  // The entry is out of date when any of this changes.
  struct Facts {
    std::string lease_uid;
    std::string holder;
    std::string roll_call;
    std::int64_t transitions = 0;
    election::State state = election::State::stopped;
    std::int64_t priority = 0;
    bool fit = true;
  };

  [[nodiscard]] Instant due_at() const;
  [[nodiscard]] kube::Entry own_entry();
  void write(bool sweeps);
  void note_failure(const Error& error);
  void remove_own_entry();

  const Config& config_;
  const kube::ObjectName roster_;
  kube::Connection connection_;
  api::Election& election_;
  const api::StatusFormatter& formatter_;
  Log& log_;
  const Duration offset_;  // random, so that a crowd doesn't join at one instant
  Backoff backoff_;
  bool has_logged_refusal_ = false;
  bool may_be_listed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  Facts facts_;
  election::Version version_ = 0;
  WallTime state_since_ = wall_now();
  Duration turn_{};  // by our place in the list when we last wrote
  Instant changed_at_ = kLongAgo;
  Instant write_at_ = kNever;
  Instant quiet_at_ = kNever;
  Instant sweep_at_ = kNever;
  bool is_refused_ = false;  // so only a roll call is worth another try
  bool is_leaving_ = false;
  bool has_left_ = false;
};

}  // namespace leasehold::sidecar
