#pragma once

#include <memory>
#include <string>

#include "election/events.hpp"

namespace leasehold::api {

// A published status. It never changes; a newer one replaces it.
struct Snapshot {
  election::Status status;
  std::string revision;
  bool closing = false;  // the process is about to exit
};

// The status at one instant, with everything that time had made due already applied.
struct View {
  std::shared_ptr<const Snapshot> snapshot;
  Instant now;
  bool refused = false;

  [[nodiscard]] const election::Status& status() const { return snapshot->status; }
};

// The routes' only way to the election. It never waits on the API server.
class Election {
 public:
  virtual ~Election() = default;
  virtual View submit(const election::Event& event) = 0;
};

}  // namespace leasehold::api
