#pragma once

#include <map>
#include <optional>

#include "election/events.hpp"

namespace leasehold::election {

// The app's promise to make a request every so often. While an app is attached the promise is its
// own, and other programs in the pod can't keep it.
class Heartbeat {
 public:
  Heartbeat(Duration promised, Instant now) : promised_(promised), heard_at_(now) {}

  void promise(Duration period) { promised_ = period; }
  void attach(Instant now, const Owner& owner, std::optional<Duration> period);
  void detach() { attached_.reset(); }
  // A question, which may open or close a long-poll; and any other request.
  void hear(Instant now, const Heard& heard);
  void hear(Instant now, const Owner& owner);

  [[nodiscard]] Instant due() const;
  // The attachment made a promise of its own.
  [[nodiscard]] bool is_promised_by(const Owner& owner) const {
    return attached_ && attached_->owner == owner && attached_->promised;
  }

 private:
  struct Attached {
    Owner owner;
    std::optional<Duration> promised;
    bool beats_itself = false;
  };
  [[nodiscard]] bool counts(const Owner& owner) const;

  Duration promised_;
  std::optional<Attached> attached_;
  Instant heard_at_;
  std::map<Owner, int> open_polls_;
};

}  // namespace leasehold::election
