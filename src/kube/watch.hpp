#pragma once

#include <functional>

#include "base/json.hpp"
#include "kube/connection.hpp"

namespace leasehold::kube {

// Follows one object: a list, then a watch, again and again.
class Watch {
 public:
  struct Handlers {
    // Null if it is absent at `version`. May throw Error on an object that it can't use.
    // `is_next` is false for a list, which may have skipped changes.
    std::function<void(Json&& object, std::uint64_t version, bool is_next)> on_object;
    // Empty once a watch is open.
    std::function<void(const std::string& error)> on_health;
  };
  struct Timing {
    Duration request_timeout;
    Duration longest_backoff;
    Duration longest_retry_after;
  };

  Watch(Credentials& credentials, ObjectName object, Timing timing, Handlers handlers);

  [[noreturn]] void run();
  // From any thread: start again on a new connection.
  void replace() const { replace_.raise(); }

 private:
  std::uint64_t list();
  void watch(std::uint64_t from);

  Flag replace_;
  Connection connection_;
  ObjectName object_;
  std::string selection_;
  Timing timing_;
  Handlers handlers_;
  Duration timeout_;
  Instant opened_at_ = kNever;
};

// Hands on one line of a watch. False if the watch has fallen too far behind. Throws Error.
bool dispatch_watch_line(std::string_view line, const Watch::Handlers& handlers);
// The same for a watch on many objects, where it matters which one was deleted.
using ChangeHandler = std::function<void(Json&& object, std::uint64_t version, bool is_deleted)>;
bool read_watch_line(std::string_view line, const ChangeHandler& on_change);

}  // namespace leasehold::kube
