#pragma once

#include <functional>

#include "kube/connection.hpp"
#include "operator/commands.hpp"

namespace leasehold::operating {

inline constexpr kube::Resource kOperatedLeases{
    kube::kLeases.api_path, kube::kLeases.plural,
    "an operator needs get, list, watch and patch, and update to release"};
// Not the sidecars' own, by which they know each other's writes.
inline constexpr const char* kOperatorManager = "leasehold-operator";

// The API server, as kubectl would find it. Requests throw as kube::Connection does.
class Cluster {
 public:
  explicit Cluster(const Options& options);

  // All the Leases that the options cover, or one of them.
  [[nodiscard]] kube::ObjectName leases() const { return {&kOperatedLeases, namespace_, ""}; }
  [[nodiscard]] kube::ObjectName lease(const std::string& name) const;

  // Null if it is missing.
  Json get(const kube::ObjectName& object);
  // An object is a merge patch, and an array a JSON patch. Returns the result.
  Json patch(const kube::ObjectName& object, const Json& patch, std::string_view query = "");
  // How long that patch takes, in a dry run.
  Duration time_patch(const kube::ObjectName& object, const Json& patch);
  // Page by page, on a connection of its own. Returns the version from which to watch.
  std::uint64_t list(const kube::ObjectName& collection, const std::string& query,
                     const std::function<void(Json&& item)>& on_item);

  [[nodiscard]] kube::Credentials& credentials() { return credentials_; }
  [[nodiscard]] kube::Connection& connection() { return connection_; }
  [[nodiscard]] Duration request_timeout() const { return request_timeout_; }
  [[nodiscard]] Instant deadline() const { return BootClock::now() + request_timeout_; }

 private:
  kube::Credentials credentials_;
  kube::Connection connection_{credentials_};
  std::string namespace_;  // empty for all
  Duration request_timeout_;
};

}  // namespace leasehold::operating
