#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/json.hpp"
#include "http/client.hpp"
#include "kube/credentials.hpp"

namespace leasehold::kube {

struct Resource {
  const char* api_path;
  const char* plural;
  const char* advice_on_rights;
};
inline constexpr Resource kLeases{"/apis/coordination.k8s.io/v1", "leases",
                                  "it needs get, list, watch, create and update"};
inline constexpr Resource kPods{"/api/v1", "pods",
                                "it needs get, list and watch, and patch for --leader-label"};
inline constexpr Resource kServiceAccounts{"/api/v1", "serviceaccounts",
                                           "--admission-fence needs get and update on its own"};
inline constexpr Resource kEvents{"/api/v1", "events", "or pass --events=false"};

struct ObjectName {
  const Resource* resource = nullptr;
  std::string namespace_name;  // empty for a list across all of them
  std::string name;

  [[nodiscard]] std::string collection_path() const;
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string text() const { return namespace_name + "/" + name; }
};

// The object's resourceVersion. Throws Error if it has none.
std::uint64_t version_of(const Json& object);

// The API server answered, but not with success. The message names the mend.
class ApiError : public Error {
 public:
  ApiError(const http::Response& response, std::string_view verb, const ObjectName& object);

  int status;
  std::string body;
  Duration retry_after;
  bool object_is_missing = false;   // unlike a 404 for its namespace, or from a proxy
  bool content_is_refused = false;  // as invalid, as too large or by an admission policy
};

// One thread's connection to the API server.
class Connection {
 public:
  explicit Connection(Credentials& credentials, const Flag* cancel = nullptr)
      : credentials_(credentials), cancel_(cancel) {}

  // Returns a 2xx reply. Throws ApiError on any other, and Error if there was none.
  // With `on_line` it streams, as http::Client does.
  http::Response call(std::string_view verb, const ObjectName& object, http::Request request,
                      Instant deadline, const http::LineHandler& on_line = nullptr,
                      const std::function<void()>& on_open = nullptr);
  void close() { client_.reset(); }
  [[nodiscard]] Instant connected_at() const {
    return client_ ? client_->connected_at() : kLongAgo;
  }
  [[nodiscard]] bool is_cancelled() const { return cancel_ != nullptr && cancel_->raised(); }

 private:
  Credentials& credentials_;
  const Flag* cancel_;
  std::optional<http::Client> client_;
};

}  // namespace leasehold::kube
