#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "election/types.hpp"
#include "kube/watch.hpp"
#include "operator/cluster.hpp"

namespace leasehold::operating {

// Each version of one Lease, stamped as it arrives. Its thread lasts until the process exits.
class LeaseFeed {
 public:
  struct Version {
    election::Record lease;
    Instant seen_at;
  };

  // Returns once the watch is open. Throws Error if it can't be.
  static LeaseFeed& open(Cluster& cluster, const kube::ObjectName& name);

  // The next one after `known`. Nothing at the deadline or when `stop` is raised. Throws Refusal
  // if the Lease is deleted.
  std::optional<Version> next(election::Version known, Instant deadline,
                              const Flag* stop = nullptr);

 private:
  LeaseFeed(Cluster& cluster, kube::ObjectName name);
  void add(Json&& lease, std::uint64_t version);

  const kube::ObjectName name_;
  kube::Watch watch_;
  Flag tried_;
  Flag has_news_;
  std::mutex mutex_;
  std::string error_;
  std::deque<Version> versions_;
};

}  // namespace leasehold::operating
