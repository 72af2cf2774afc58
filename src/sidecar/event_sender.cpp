#include "sidecar/event_sender.hpp"

#include "base/limits.hpp"

namespace leasehold::sidecar {
namespace {

constexpr Duration kOneEventPer = 10s;  // after a burst the size of the backlog
constexpr Duration kAfterForbidden = 10min;
// Events come with handovers, and must not compete with them for the API server.
constexpr Duration kHeldBack = 100ms;

}  // namespace

void EventSender::run() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return !backlog_.empty(); });
    changed_.wait_for(lock, kHeldBack, [&] { return flushing_; });
    while (!backlog_.empty()) {
      const kube::LeaseEvent event = backlog_.front();
      lock.unlock();
      send(event);
      lock.lock();
      backlog_.pop_front();
    }
    connection_.close();
    changed_.notify_all();
  }
}

void EventSender::add(kube::LeaseEvent event) {
  const Instant now = BootClock::now();
  const std::scoped_lock lock{mutex_};
  const Instant spent_until = std::max(budget_spent_until_, now) + kOneEventPer;
  if (backlog_.size() >= limits::kEventBacklog ||
      spent_until > now + static_cast<int>(limits::kEventBacklog) * kOneEventPer) {
    return;
  }
  budget_spent_until_ = spent_until;
  backlog_.push_back(std::move(event));
  if (backlog_.size() == 1) changed_.notify_all();
}

void EventSender::flush(Duration longest_wait) {
  std::unique_lock lock{mutex_};
  flushing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, longest_wait, [&] { return backlog_.empty(); });
}

void EventSender::send(const kube::LeaseEvent& event) {
  const Instant now = BootClock::now();
  if (now < forbidden_until_) return;
  try {
    post_event(event, config_.lease, config_.election.identity, connection_,
               now + config_.election.request_timeout());
  } catch (const Error& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    const bool is_forbidden = refusal != nullptr && refusal->status == 403;
    log_.write(is_forbidden && forbidden_until_ == kLongAgo ? Level::info : Level::debug,
               "cannot write Events; the election is unaffected", {{"error", error.what()}});
    if (is_forbidden) forbidden_until_ = now + kAfterForbidden;
  }
}

}  // namespace leasehold::sidecar
