#pragma once

#include "election/events.hpp"
#include "election/settings.hpp"

namespace leasehold::election {

// What we know of the app: whether it wants to lead, and whether it may be acting.
class App {
 public:
  App(const Settings& settings, Instant now);

  void hear(Instant now, int polls);
  void tell(Token token);
  // Each returns false to refuse the event.
  bool start(Instant now, const Start& start);
  bool stop(Instant now, const Stop& stop);
  void detach(const Detached& detached);
  // True if its container has been restarted.
  bool see_pod(const PodView& pod);
  void shut_down() { shutting_down_ = true; }
  // It has stopped, or its grants have run out.
  void deactivate() { active_ = false; }

  struct Objection {
    Reason reason;
    Awaiting awaiting;
  };
  // Why a term can't go on, and why one can't begin.
  [[nodiscard]] std::optional<Objection> against_leading(Instant now) const;
  [[nodiscard]] std::optional<Objection> against_beginning(Instant now) const;

  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] bool was_told(Token token) const { return active_ && told_ == token; }
  // The instance that was told to lead is attached and alive, so it will confirm its own stop.
  [[nodiscard]] bool will_confirm(Instant now) const;
  [[nodiscard]] Instant heartbeat_due() const;
  [[nodiscard]] Token told() const { return told_; }
  [[nodiscard]] bool withdrawn() const { return withdrawn_ != Reason::none; }
  [[nodiscard]] bool manual() const { return manual_; }
  [[nodiscard]] bool shutting_down() const { return shutting_down_; }
  [[nodiscard]] std::uint64_t attachment() const { return attached_ ? attachments_ : 0; }

 private:
  void end_attachment();

  bool manual_;
  bool watches_pod_;
  Reason withdrawn_;  // none while it is a candidate
  bool shutting_down_ = false;
  std::optional<PodView> pod_;

  bool active_;
  Token told_;
  std::uint64_t told_attachment_ = 0;
  bool told_instance_lost_ = false;

  bool attached_ = false;
  std::uint64_t attachments_ = 0;
  Duration heartbeat_;
  std::optional<Duration> attached_heartbeat_;
  Instant heard_at_;
  int open_polls_ = 0;
};

}  // namespace leasehold::election
