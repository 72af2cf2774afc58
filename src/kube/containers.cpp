#include "kube/containers.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_search.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold::kube {
namespace {

using Ended = election::PodView::Ended;

auto named(std::string name) {
  return
      [name = std::move(name)](const Json& entry) { return text_field(entry, {"name"}) == name; };
}

bool has_variable(const Json& container, const char* name) {
  return !find_in(container, {"env"}, named(name)).is_null();
}

bool is_sidecar(const Json& container) {
  const auto is_pod_flag = [](const Json& word) {
    return word == "--pod" || (word.is_string() && word.get<std::string>().starts_with("--pod="));
  };
  return has_variable(container, "LEASEHOLD_POD") ||
         !find_in(container, {"args"}, is_pod_flag).is_null() ||
         !find_in(container, {"command"}, is_pod_flag).is_null();
}

bool is_native_sidecar(const Json& init_container) {
  return text_field(init_container, {"restartPolicy"}) == "Always";
}

// It was given the address of a sidecar, in LEASEHOLD_URL or, say, LEASEHOLD_BACKUP_URL.
bool asks_at(const Json& container, std::string_view address_ending) {
  const auto is_address = [&](const Json& variable) {
    const std::string name = text_field(variable, {"name"});
    return name.starts_with("LEASEHOLD_") && name.ends_with("_URL") &&
           text_field(variable, {"value"}).ends_with(address_ending);
  };
  return !find_in(container, {"env"}, is_address).is_null() && !is_sidecar(container);
}

bool is_client(const Json& container) { return asks_at(container, ""); }

bool is_native_client(const Json& init_container) {
  return is_native_sidecar(init_container) && is_client(init_container);
}

const Json& status_of(const Json& pod, const Json& container) {
  return find_in(pod, {"status", "containerStatuses"}, named(text_field(container, {"name"})));
}

bool has_ended_for_good(const Json& pod, const Json& container) {
  const Json& exit = field(status_of(pod, container), {"state", "terminated"});
  // The kubelet reports a container that it has lost sight of as terminated.
  if (exit.is_null() || text_field(exit, {"reason"}) == "ContainerStatusUnknown" ||
      !list_field(container, {"restartPolicyRules"}).empty()) {
    return false;
  }
  std::string policy = text_field(container, {"restartPolicy"});
  if (policy.empty()) policy = text_field(pod, {"spec", "restartPolicy"});
  return policy == "Never" || (policy == "OnFailure" && number_field(exit, {"exitCode"}) == 0);
}

struct App {
  const Json& container;
  bool is_guess;
};

App find_app(const Json& pod, const AppHints& hints) {
  const Path containers = {"spec", "containers"};
  if (!hints.container.empty()) return {find_in(pod, containers, named(hints.container)), false};
  const auto is_our_client = [&](const Json& each) { return asks_at(each, hints.address_ending); };
  const Json& ours = find_in(pod, containers, is_our_client);
  const Json& client = ours.is_null() ? find_in(pod, containers, is_client) : ours;
  if (client.is_null()) return {find_in(pod, containers, std::not_fn(is_sidecar)), true};
  // Injection has to give the address to some container, and says when it could only guess.
  return {client, has_variable(client, "LEASEHOLD_APP_GUESSED")};
}

Ended what_has_ended(const Json& pod, const App& app) {
  const auto may_run = [&](const Json& container) {
    return !is_sidecar(container) && !has_ended_for_good(pod, container);
  };
  const auto may_ask = [&](const Json& container) {
    return may_run(container) && (is_client(container) || &container == &app.container);
  };
  if (!find_in(pod, {"spec", "initContainers"}, is_native_client).is_null() ||
      !find_in(pod, {"spec", "ephemeralContainers"}, is_client).is_null()) {
    return Ended::nothing;
  }
  if (find_in(pod, {"spec", "containers"}, may_run).is_null()) return Ended::everything;
  const bool app_has_ended = find_in(pod, {"spec", "containers"}, may_ask).is_null();
  return app_has_ended && !app.is_guess ? Ended::app : Ended::nothing;
}

// The kubelet stops the ordinary containers first, then the native sidecars from last to first. We
// may be any of the pod's leasehold containers, so each must outlast every client.
bool sidecar_stops_last(const Json& pod) {
  bool is_native = false;
  bool client_stops_later = false;
  for (const Json& container : list_field(pod, {"spec", "initContainers"})) {
    client_stops_later = client_stops_later || is_native_client(container);
    if (!is_sidecar(container)) continue;
    if (client_stops_later || !is_native_sidecar(container)) return false;
    is_native = true;
  }
  return is_native && find_in(pod, {"spec", "containers"}, is_sidecar).is_null() &&
         find_in(pod, {"spec", "ephemeralContainers"}, is_client).is_null();
}

bool is_ready(const Json& pod) {
  const Json& condition = find_in(pod, {"status", "conditions"}, [](const Json& each) {
    return text_field(each, {"type"}) == "Ready";
  });
  return text_field(condition, {"status"}) == "True";
}

// Its probes pass while `exec` waits, so being ready says nothing of an app that has yet to start.
bool starts_with_term(const Json& container) {
  const Json& words = list_field(container, {"readinessProbe", "exec", "command"});
  return words.size() > 2 && words[1] == "probe" && words[2] == "readiness";
}

// The API server has filled in each probe's defaults.
Duration time_to_start(const Json& container) {
  const auto number = [&](const char* probe, const char* name) {
    return std::clamp<std::int64_t>(number_field(container, {probe, name}), 0, INT32_MAX);
  };
  const std::int64_t seconds =
      number("startupProbe", "initialDelaySeconds") +
      (number("startupProbe", "failureThreshold") * number("startupProbe", "periodSeconds")) +
      number("readinessProbe", "initialDelaySeconds");
  return std::chrono::seconds{std::min<std::int64_t>(seconds, limits::kLongestSetting / 1s)};
}

}  // namespace

election::PodView view_of_pod(const Json& pod, const AppHints& hints) {
  const App app = find_app(pod, hints);
  if (app.container.is_null()) {
    throw Error("Pod {} has no container {}; correct --app-container",
                excerpt(text_field(pod, {"metadata", "name"})),
                hints.container.empty() ? "but the sidecar" : quote(hints.container));
  }
  const Json& status = status_of(pod, app.container);
  const bool has_started = is_ready(pod) && !starts_with_term(app.container);
  return {.app_runs = !field(status, {"state", "running"}).is_null(),
          .restarts = number_field(status, {"restartCount"}),
          .deleting = !text_field(pod, {"metadata", "deletionTimestamp"}).empty(),
          .ended = what_has_ended(pod, app),
          .sidecar_stops_last = sidecar_stops_last(pod),
          .ready = is_ready(pod),
          .time_to_start = has_started ? 0s : time_to_start(app.container)};
}

}  // namespace leasehold::kube
