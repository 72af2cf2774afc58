#include "operator/lease_feed.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "base/background.hpp"
#include "kube/lease.hpp"

namespace leasehold::operating {

LeaseFeed::LeaseFeed(Cluster& cluster, kube::ObjectName name)
    : name_(std::move(name)),
      watch_(cluster.credentials(), name_,
             {.request_timeout = cluster.request_timeout(),
              .longest_backoff = 1s,
              .longest_retry_after = 10s},
             {.on_object = [this](Json&& lease, std::uint64_t version,
                                  bool) { add(std::move(lease), version); },
              .on_health =
                  [this](const std::string& error) {
                    const std::scoped_lock lock{mutex_};
                    error_ = error;
                    tried_.raise();
                  }}) {}

LeaseFeed& LeaseFeed::open(Cluster& cluster, const kube::ObjectName& name) {
  auto* feed = new LeaseFeed{cluster, name};
  run_in_background([feed] { feed->watch_.run(); });
  if (!feed->tried_.wait(cluster.deadline())) throw Error("the API server opens no watch");
  const std::scoped_lock lock{feed->mutex_};
  if (!feed->error_.empty()) throw Error("{}", feed->error_);
  return *feed;
}

void LeaseFeed::add(Json&& lease, std::uint64_t version) {
  const Instant now = BootClock::now();
  election::Record record{.version = version};
  if (!lease.is_null()) record = kube::decode_lease(std::move(lease), name_);
  const std::scoped_lock lock{mutex_};
  versions_.push_back({std::move(record), now});
  has_news_.raise();
}

std::optional<LeaseFeed::Version> LeaseFeed::next(election::Version known, Instant deadline,
                                                  const Flag* stop) {
  while (stop == nullptr || !stop->raised()) {
    std::unique_lock lock{mutex_};
    while (!versions_.empty()) {
      Version version = std::move(versions_.front());
      versions_.pop_front();
      if (version.lease.version <= known) continue;
      if (version.lease.uid.empty()) throw Refusal("the Lease {} was deleted", name_.text());
      return version;
    }
    has_news_.lower();
    lock.unlock();
    std::array<pollfd, 2> watched{{{.fd = has_news_.fd(), .events = POLLIN},
                                   {.fd = stop != nullptr ? stop->fd() : -1, .events = POLLIN}}};
    if (!poll_until(watched, deadline)) break;
  }
  return std::nullopt;
}

}  // namespace leasehold::operating
