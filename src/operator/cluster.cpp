#include "operator/cluster.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "http/coding.hpp"
#include "kube/names.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

constexpr int kPageSize = 1000;

kube::Origin origin_of(const Options& options) {
  kube::Origin origin{.context = options.context};
  origin.choose_as_kubectl(options.kubeconfig);
  return origin;
}

// In bytes for the HTTP client, or in values for the parser.
bool is_too_large(const Error& error) {
  const std::string_view text = error.what();
  return text.find("the reply is larger than") != std::string_view::npos ||
         text.starts_with("the JSON has more than");
}

}  // namespace

Cluster::Cluster(const Options& options)
    : credentials_(origin_of(options), [](const std::string& cause) { tell("Warning: " + cause); }),
      request_timeout_(options.request_timeout) {
  if (options.all_namespaces) return;
  const kube::Profile profile = credentials_.profile();
  namespace_ = options.namespace_name;
  // kubectl looks at this variable only when it has no kubeconfig.
  if (namespace_.empty() && profile.context.empty()) namespace_ = environment("POD_NAMESPACE");
  if (namespace_.empty()) namespace_ = profile.default_namespace;
  kube::check_namespace(namespace_, "--namespace");
}

kube::ObjectName Cluster::lease(const std::string& name) const {
  kube::check_object_name(name, "the Lease");
  return {&kOperatedLeases, namespace_, name};
}

Json Cluster::get(const kube::ObjectName& object) {
  try {
    return parse_json(connection_.call("get", object, {.target = object.path()}, deadline()).body);
  } catch (const kube::ApiError& refusal) {
    if (!refusal.object_is_missing) throw;
    return nullptr;
  }
}

Json Cluster::patch(const kube::ObjectName& object, const Json& patch, std::string_view query) {
  const http::Request request{
      .method = "PATCH",
      .target = fmt::format("{}?fieldManager={}{}", object.path(), kOperatorManager, query),
      .body = to_text(patch),
      .content_type =
          patch.is_array() ? "application/json-patch+json" : "application/merge-patch+json"};
  return parse_json(connection_.call("patch", object, request, deadline()).body);
}

Duration Cluster::time_patch(const kube::ObjectName& object, const Json& patch) {
  const Instant began = BootClock::now();
  this->patch(object, patch, "&dryRun=All");
  return BootClock::now() - began;
}

std::uint64_t Cluster::list(const kube::ObjectName& collection, const std::string& query,
                            const std::function<void(Json&&)>& on_item) {
  kube::Connection connection{credentials_};
  std::string token;
  for (int size = kPageSize;;) {
    const std::string target =
        fmt::format("{}?{}&limit={}&continue={}", collection.collection_path(), query, size,
                    http::escape(token));
    Json page;
    try {
      page = parse_json(connection.call("list", collection, {.target = target}, deadline()).body);
    } catch (const Error& error) {
      if (size == 1 || !is_too_large(error)) throw;
      size = std::max(size / 4, 1);
      continue;
    }
    if (!list_field(page, {"items"}).empty()) {
      for (Json& item : page["items"]) on_item(std::move(item));
    }
    token = text_field(page, {"metadata", "continue"});
    if (token.empty()) return kube::version_of(page);
  }
}

}  // namespace leasehold::operating
