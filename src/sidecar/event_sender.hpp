#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "kube/event.hpp"
#include "sidecar/config.hpp"

namespace leasehold::sidecar {

// Kubernetes Events: best effort, rate-limited, and on a connection of their own.
class EventSender {
 public:
  EventSender(const Config& config, kube::Credentials& credentials, Log& log)
      : config_(config), connection_(credentials), log_(log) {}

  [[noreturn]] void run();
  // Never blocks. Drops the event if there have been too many.
  void add(kube::LeaseEvent event);
  void flush(Duration longest_wait);

 private:
  void send(const kube::LeaseEvent& event);

  const Config& config_;
  kube::Connection connection_;
  Log& log_;
  Instant forbidden_until_ = kLongAgo;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<kube::LeaseEvent> backlog_;
  Instant budget_spent_until_ = kLongAgo;
  bool flushing_ = false;
};

}  // namespace leasehold::sidecar
