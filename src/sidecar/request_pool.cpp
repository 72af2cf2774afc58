#include "sidecar/request_pool.hpp"

#include <algorithm>

#include "base/background.hpp"

namespace leasehold::sidecar {

RequestPool::RequestPool(kube::Credentials& credentials, Perform perform, OnReply on_reply)
    : perform_(std::move(perform)), on_reply_(std::move(on_reply)) {
  while (workers_.size() < election::kMostRequests) workers_.emplace_back(credentials);
  last_answered_ = &workers_.front();
}

void RequestPool::start() {
  // No request goes out unless every thread has started.
  const std::scoped_lock lock{mutex_};
  try {
    for (Worker& worker : workers_) run_in_background([this, &worker] { work(worker); });
  } catch (const Error&) {
    for (Worker& worker : workers_) worker.next.reset();
    throw;
  }
}

void RequestPool::send(election::Request request) {
  std::unique_lock lock{mutex_};
  Worker& worker = choose_worker();
  worker.next = std::move(request);
  lock.unlock();
  worker.asked.notify_one();
}

void RequestPool::abandon(election::RequestId id) {
  const std::scoped_lock lock{mutex_};
  for (Worker& worker : workers_) {
    if (worker.next && worker.next->id == id) worker.next.reset();
    if (worker.running != id) continue;
    worker.is_abandoned = true;
    worker.cancel.raise();
  }
}

RequestPool::Worker& RequestPool::choose_worker() {
  if (last_answered_->is_idle()) return *last_answered_;
  if (const auto idle = std::ranges::find_if(workers_, &Worker::is_idle); idle != workers_.end()) {
    return *idle;
  }
  // The election has no more requests than we have workers, so one is about to be free.
  return *std::ranges::min_element(workers_, {}, [](const Worker& worker) {
    return worker.next.has_value() || !worker.is_abandoned;
  });
}

void RequestPool::work(Worker& worker) {
  while (true) {
    std::unique_lock lock{mutex_};
    worker.asked.wait(lock, [&] { return worker.next.has_value(); });
    const election::Request request = *std::exchange(worker.next, std::nullopt);
    worker.running = request.id;
    lock.unlock();

    election::Replied reply = perform_(request, worker.connection);
    reply.id = request.id;

    lock.lock();
    worker.running = 0;
    const bool was_abandoned = std::exchange(worker.is_abandoned, false);
    if (was_abandoned) worker.cancel.lower();
    if (was_abandoned || reply.outcome == election::Outcome::unknown) {
      worker.connection.close();
    } else if (Worker* other = std::exchange(last_answered_, &worker);
               other != &worker && other->is_idle()) {
      other->connection.close();
    }
    lock.unlock();
    if (!was_abandoned) on_reply_(std::move(reply));
  }
}

}  // namespace leasehold::sidecar
