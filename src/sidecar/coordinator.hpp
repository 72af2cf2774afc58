#pragma once

#include <functional>
#include <mutex>

#include "api/snapshot.hpp"
#include "base/fd.hpp"
#include "election/elector.hpp"

namespace leasehold::sidecar {

// The one door to the election. Whichever thread has an event steps the elector itself, under one
// lock, which saves a hand-off on every path. Nothing under that lock waits on a socket or a pipe.
class Coordinator final : public api::Election {
 public:
  // What one step did.
  struct Step {
    const election::Event& event;
    election::Effects& effects;
    const election::Status& before;
    const election::Status& after;
    election::Elector::LeaseSummary lease;
    Instant now;
  };
  // `carry_out` runs under the lock. `on_change` runs outside it, after each new snapshot.
  Coordinator(const election::Settings& settings, std::function<void(const Step&)> carry_out,
              std::function<void()> on_change);

  api::View submit(const election::Event& event) override;

  // Readable when a Tick is due; answer it with `tick`.
  [[nodiscard]] int timer() const { return timer_.get(); }
  void tick();
  // Raised when the process should exit.
  [[nodiscard]] const Flag& finished() const { return finished_; }

 private:
  void publish(election::Status status, bool closing);
  void arm_timer(Instant at);

  const std::function<void(const Step&)> carry_out_;
  const std::function<void()> on_change_;
  const std::string run_name_;
  const Fd timer_;
  const Flag finished_;
  std::mutex mutex_;
  const std::unique_ptr<election::Elector> elector_;
  std::shared_ptr<const api::Snapshot> snapshot_;
  std::uint64_t revisions_ = 0;
  Instant armed_for_ = kNever;
};

}  // namespace leasehold::sidecar
