#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "election/events.hpp"
#include "kube/connection.hpp"

namespace leasehold::sidecar {

// A thread and a connection for each request that may be in flight. The threads all start at once,
// since the pod may have none to spare when they are needed. Only the connection that answered last
// is kept open, and it gets the next request. So we move to a healthy server, and stay there.
class RequestPool {
 public:
  using Perform = std::function<election::Replied(const election::Request&, kube::Connection&)>;
  using OnReply = std::function<void(election::Replied)>;

  RequestPool(kube::Credentials& credentials, Perform perform, OnReply on_reply);

  void start();
  // These never block.
  void send(election::Request request);
  void abandon(election::RequestId id);

 private:
  struct Worker {
    explicit Worker(kube::Credentials& credentials) : connection(credentials, &cancel) {}

    Flag cancel;
    kube::Connection connection;
    std::condition_variable asked;
    std::optional<election::Request> next;
    election::RequestId running = 0;
    bool is_abandoned = false;

    [[nodiscard]] bool is_idle() const { return !next && running == 0; }
  };

  [[noreturn]] void work(Worker& worker);
  Worker& choose_worker();

  const Perform perform_;
  const OnReply on_reply_;
  std::mutex mutex_;
  std::deque<Worker> workers_;
  Worker* last_answered_ = nullptr;
};

}  // namespace leasehold::sidecar
