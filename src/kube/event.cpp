#include "kube/event.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace leasehold::kube {

void post_event(const LeaseEvent& event, const ObjectName& lease, const std::string& reporter,
                Connection& connection, Instant deadline) {
  const ObjectName events{.resource = &kEvents, .namespace_name = lease.namespace_name};
  // kubectl sorts by whole seconds and then by name, so the name carries the order.
  const std::string name =
      fmt::format("leasehold.{:x}.{}", event.time.time_since_epoch().count(), random_name(5));
  const std::string time = format_time(event.time);
  const Json body{{"apiVersion", "v1"},
                  {"kind", "Event"},
                  {"metadata", {{"name", name}}},
                  {"involvedObject",
                   {{"apiVersion", "coordination.k8s.io/v1"},
                    {"kind", "Lease"},
                    {"namespace", lease.namespace_name},
                    {"name", lease.name},
                    {"uid", event.lease_uid}}},
                  {"type", event.is_warning ? "Warning" : "Normal"},
                  {"reason", event.reason},
                  {"message", event.message},
                  {"firstTimestamp", time},
                  {"lastTimestamp", time},
                  {"count", 1},
                  {"source", {{"component", "leasehold"}, {"host", reporter}}}};
  connection.call("create", events,
                  {.method = "POST", .target = events.collection_path(), .body = to_text(body)},
                  deadline);
}

}  // namespace leasehold::kube
