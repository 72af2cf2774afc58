#pragma once

#include <condition_variable>
#include <mutex>

#include "api/snapshot.hpp"
#include "election/settings.hpp"
#include "http/server.hpp"

namespace leasehold::sidecar {

// Joins the election to its peers, with one thread that listens and one that calls the holder. It
// exists only with --ride-out.
class PeerLink {
 public:
  // Throws Error if it can't listen.
  PeerLink(const http::Address& listen, const election::Settings& settings, api::Election& election,
           Watchdog& watchdog);

  void start();
  // Never blocks.
  void call(election::PeerCall call);

 private:
  [[noreturn]] void make_calls();

  const election::Settings& settings_;
  api::Election& election_;
  Watchdog& watchdog_;
  http::Server server_;
  std::mutex mutex_;
  std::condition_variable asked_;
  std::optional<election::PeerCall> next_;
};

}  // namespace leasehold::sidecar
