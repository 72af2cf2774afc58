#include "kube/event.hpp"

#include "base/text.hpp"

namespace leasehold::kube {

void post_event(const LeaseEvent& event, const ObjectName& lease, const std::string& reporter,
                Connection& connection, Instant deadline) {
  const ObjectName events{.resource = &kEvents, .namespace_name = lease.namespace_name};
  // kubectl sorts by whole seconds and then by name, so the name carries the order.
  const std::string name =
      fmt::format("leasehold.{:x}.{}", event.time.time_since_epoch().count(), random_name(5));
  std::string body = fmt::format(
      R"({{"apiVersion":"v1","kind":"Event","metadata":{{"name":"{0}"}},)"
      R"("involvedObject":{{"apiVersion":"coordination.k8s.io/v1","kind":"Lease",)"
      R"("namespace":{1},"name":{2},"uid":{3}}},"type":"{4}","reason":"{5}","message":{6},)"
      R"("firstTimestamp":"{7}","lastTimestamp":"{7}","count":1,)"
      R"("source":{{"component":"leasehold","host":{8}}}}})",
      name, quote(lease.namespace_name), quote(lease.name), quote(event.lease_uid),
      event.is_warning ? "Warning" : "Normal", event.reason, quote(event.message),
      format_time(event.time), quote(reporter));
  connection.call("create", events,
                  {.method = "POST", .target = events.collection_path(), .body = std::move(body)},
                  deadline);
}

}  // namespace leasehold::kube
