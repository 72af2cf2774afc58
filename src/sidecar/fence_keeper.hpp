#pragma once

#include <mutex>

#include "api/snapshot.hpp"
#include "kube/fence.hpp"
#include "kube/watch.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// Keeps the admission fence true between the starts of terms, from its own thread and connection.
// The leader makes sure that it is still in force, and mends it after a reinstall. The other pods
// note a holder that doesn't note itself: nobody, or another kind of elector.
class FenceKeeper {
 public:
  FenceKeeper(const kube::ObjectName& lease, kube::Watch::Timing timing,
              kube::Credentials& credentials, api::Election& election, Log& log);

  [[noreturn]] void run();
  // Never blocks.
  void see(std::string_view holder, election::Version version);

 private:
  // 0 if there is none.
  election::Token present_term();
  void check_as_leader(const kube::FenceNote& note);
  // False if it must be tried again.
  bool update_as_follower(const kube::FenceNote& note);

  const kube::ObjectName fence_;
  const kube::Watch::Timing timing_;
  kube::Connection connection_;
  api::Election& election_;
  Log& log_;
  Flag changed_;
  std::mutex mutex_;
  kube::FenceNote latest_;
};

}  // namespace leasehold::sidecar
