#include "kube/connection.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::kube {
namespace {

// Bookmarks come every minute, but only while something in the cluster changes.
constexpr Duration kLongestWatchSilence = 5min;

// The fields of a Status object, or nothing if the body is something else.
struct StatusBody {
  std::string message;
  std::string kind;
};

StatusBody read_status(const std::string& body) {
  try {
    const Json status = parse_json(body);
    return {excerpt(text_field(status, {"message"})), text_field(status, {"details", "kind"})};
  } catch (const Error&) {
    return {};
  }
}

// Admission and quotas also answer 403, and then a role would not help.
bool lacks_rights(int status, const StatusBody& body) {
  return status == 403 &&
         (body.message.empty() || body.message.find(" cannot ") != std::string::npos);
}

std::string advice(int status, const StatusBody& body, std::string_view verb,
                   const ObjectName& object) {
  if (status == 401) return "it does not accept our credentials; renew the token or certificate";
  if (lacks_rights(status, body)) {
    return fmt::format(
        R"(grant this account the verb "{}" on {} in {} ({}))", verb, object.resource->plural,
        object.namespace_name.empty() ? "every namespace" : "namespace " + object.namespace_name,
        object.resource->advice_on_rights);
  }
  if (status == 404 && body.kind == "namespaces") return "create the namespace or pass --namespace";

  if (status == 429) return "it is shedding load; give leasehold a FlowSchema";
  if (status >= 500) return "check the API server and etcd";
  return body.message.empty() ? "check the server's URL" : "it gave this reason";
}

std::string explain(const http::Response& response, std::string_view verb,
                    const ObjectName& object) {
  const StatusBody body = read_status(response.body);
  return fmt::format("the API server answered {} to {} {}: {}{}{}", response.status, verb,
                     object.resource->plural, advice(response.status, body, verb, object),
                     body.message.empty() ? "" : ": ", body.message);
}

}  // namespace

std::string ObjectName::collection_path() const {
  if (namespace_name.empty()) return fmt::format("{}/{}", resource->api_path, resource->plural);
  return fmt::format("{}/namespaces/{}/{}", resource->api_path, http::escape(namespace_name),
                     resource->plural);
}

std::string ObjectName::path() const { return collection_path() + "/" + http::escape(name); }

std::uint64_t version_of(const Json& object) {
  const auto version = parse_unsigned(text_field(object, {"metadata", "resourceVersion"}));
  if (!version) throw Error("the API server sent an object whose resourceVersion is not a number");
  return *version;
}

ApiError::ApiError(const http::Response& response, std::string_view verb, const ObjectName& object)
    : Error("{}", explain(response, verb, object)),
      status(response.status),
      body(response.body),
      retry_after(std::chrono::seconds{
          std::min<std::uint64_t>(parse_unsigned(response.retry_after).value_or(0), INT32_MAX)}),
      object_is_missing(status == 404 &&
                        read_status(response.body).kind == object.resource->plural),
      content_is_refused(status == 400 || status == 413 || status == 422 ||
                         (status == 403 && !lacks_rights(status, read_status(response.body)))) {}

http::Response Connection::call(std::string_view verb, const ObjectName& object,
                                http::Request request, Instant deadline,
                                const http::LineHandler& on_line,
                                const std::function<void()>& on_open) {
  auto [endpoint, token] = credentials_.current(deadline);
  if (!client_ || client_->endpoint() != endpoint) client_.emplace(endpoint, cancel_);
  request.bearer = std::move(token);
  http::Response response;
  try {
    response = client_->stream(request, deadline, kLongestWatchSilence, on_line, on_open);
  } catch (const Error& error) {
    throw Error("no usable answer from the API server at {}{}: {}", endpoint.url.text(),
                endpoint.proxy ? " through the proxy " + endpoint.proxy->text() : "", error.what());
  }
  if (response.status / 100 == 2) return response;
  if (response.status == 401) credentials_.reject();
  // A new connection may reach a healthier replica.
  if (response.status >= 500) close();
  throw ApiError(response, verb, object);
}

}  // namespace leasehold::kube
