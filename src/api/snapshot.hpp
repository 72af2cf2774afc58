#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "election/events.hpp"

namespace leasehold::api {

// Fires once, and wakes any number of waiting requests with one system call.
class Signal {
 public:
  void fire();
  // False if `socket`, unless it is negative, has hung up.
  bool wait(Instant deadline, int socket);

 private:
  std::mutex mutex_;
  bool fired_ = false;
  std::optional<Flag> flag_;  // made by the first waiter
};

// A published status. It never changes; a newer one replaces it.
struct Snapshot {
  election::Status status;
  std::string revision;
  bool closing = false;              // the process is about to exit
  std::shared_ptr<Signal> revised;   // fires when the revision changes
  std::shared_ptr<Signal> replaced;  // fires on any change, such as a renewal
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
