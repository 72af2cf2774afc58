#include "cli/run_flags.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "http/listen.hpp"
#include "kube/names.hpp"

namespace leasehold::cli {
namespace {

using election::Mode;

template <typename Choice, typename Names = std::initializer_list<std::string_view>>
Choice choice_of(const char* flag, const std::string& text, const Names& names) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) {
    throw Error("{} {} is unknown; use one of {}", flag, quote(excerpt(text)),
                fmt::join(names.begin(), names.end(), ", "));
  }
  return static_cast<Choice>(found - names.begin());
}

std::pair<std::string, std::string> split_at(const std::string& text, char mark) {
  const std::size_t at = text.find(mark);
  return {text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
}

std::string identity_of(std::string identity) {
  if (identity.empty()) identity = environment("POD_NAME");
  if (identity.empty()) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), host.size() - 1);
    identity = host.data();
  }
  // Broken UTF-8 would come back changed, and we would not know our own record.
  if (identity.empty() || identity.size() > limits::kIdentity || trim(identity) != identity ||
      !is_one_line(identity) || quote(identity).find("\uFFFD") != std::string::npos) {
    throw Error(
        "--identity {} must be one line of up to {} bytes of UTF-8, with no space at its ends",
        quote(excerpt(identity)), limits::kIdentity);
  }
  if (identity == election::kAnyone) {
    throw Error(
        "--identity cannot be \"any\", which in a handover means any pod; choose another name");
  }
  return identity;
}

// 0, which turns its feature off, if the flag is not given.
Duration optional_duration(const char* flag, const std::string& text) {
  return text.empty() ? 0s : duration_of(flag, text);
}

election::Priority priority_of(const RunFlags& flags) {
  const auto priority = parse_unsigned(flags.priority.empty() ? "0" : flags.priority);
  if (!priority || *priority > INT32_MAX) {
    throw Error("--priority {} must be a whole number from 0 to {}", quote(excerpt(flags.priority)),
                INT32_MAX);
  }
  const bool prefers = flags.prefer_newest_revision || !flags.prefer_zone.empty();
  if (prefers && *priority > 0) {
    throw Error(
        "--prefer-newest-revision and --prefer-zone work out the priority; remove --priority");
  }
  if (flags.ha_mode == "standby" && (prefers || *priority > 0)) {
    throw Error(
        "a standby goes after every active pod, so it can't have a priority; use --standby-delay "
        "to order the standbys");
  }
  return static_cast<election::Priority>(*priority);
}

election::Settings settings_of(const RunFlags& flags) {
  const Duration deadline = duration_of("--renew-deadline", flags.renew_deadline);
  election::Settings settings{
      .identity = identity_of(flags.identity),
      .node = flags.node,
      .mode = choice_of<Mode>("--ha-mode", flags.ha_mode, election::kModeNames),
      .manual = choice_of<bool>("--campaign", flags.campaign, {"auto", "manual"}),
      .watches_pod = !flags.pod.empty(),
      .admission_fence = flags.admission_fence,
      .assume_new = flags.assume_new,
      .lease_duration = duration_of("--lease-duration", flags.lease_duration),
      .renew_deadline = deadline,
      .retry_period = duration_of("--retry-period", flags.retry_period),
      .drain_timeout = flags.drain_timeout.empty()
                           ? deadline
                           : duration_of("--drain-timeout", flags.drain_timeout),
      .standby_delay = duration_of("--standby-delay", flags.standby_delay),
      .heartbeat = optional_duration("--heartbeat", flags.heartbeat),
      .unready_timeout = optional_duration("--unready-timeout", flags.unready_timeout),
      .priority = priority_of(flags),
      .take_over_after = optional_duration("--take-over-after", flags.take_over_after)};
  settings.validate();
  return settings;
}

std::optional<kube::OwnPod> pod_of(const RunFlags& flags) {
  if (flags.pod.empty()) {
    for (const auto& [flag, is_given] :
         {std::pair{"--app-container", !flags.app_container.empty()},
          {"--leader-label", !flags.leader_label.empty()},
          {"--unready-timeout", optional_duration("--unready-timeout", flags.unready_timeout) > 0s},
          {"--prefer-newest-revision", flags.prefer_newest_revision},
          {"--prefer-zone", !flags.prefer_zone.empty()}}) {
      if (is_given) throw Error("{} needs --pod NAMESPACE/NAME", flag);
    }
    return std::nullopt;
  }
  const auto [namespace_name, name] = split_at(flags.pod, '/');
  if (name.empty()) throw Error("--pod {} must be NAMESPACE/NAME", quote(excerpt(flags.pod)));
  kube::check_namespace(namespace_name, "--pod");
  kube::check_object_name(name, "--pod");
  const auto [key, value] = split_at(flags.leader_label, '=');
  if (!flags.leader_label.empty()) kube::check_label(key, value, "--leader-label");
  // The port, or the socket's name: the app may know the host or the directory by another.
  const std::size_t last_part = std::min(flags.listen.find_last_of(":/"), flags.listen.size());
  return {{{&kube::kPods, namespace_name, name},
           {flags.app_container, flags.listen.substr(last_part)},
           {key, value},
           {flags.prefer_newest_revision, flags.prefer_zone}}};
}

http::Address address_of(const char* flag, const std::string& text) {
  return blaming(flag, [&] { return http::parse_address(text); });
}

http::Address peer_address_of(const char* flag, const std::string& text) {
  http::Address address = address_of(flag, text);
  if (!address.socket_path.empty())
    throw Error("{} must be HOST:PORT, which other pods can reach", flag);
  return address;
}

void add_ride_out(const RunFlags& flags, sidecar::Config& config) {
  const Duration span = optional_duration("--ride-out", flags.ride_out);
  if (span == 0s) {
    if (flags.peer_listen.empty() && flags.peer_advertise.empty()) return;
    throw Error(
        "--peer-listen and --peer-advertise are only for --ride-out; add it, or remove them");
  }
  if (span > limits::kLongestRideOut) {
    throw Error("--ride-out can be at most {}", format_duration(limits::kLongestRideOut));
  }
  if (flags.peer_listen.empty()) {
    throw Error("--ride-out needs --peer-listen HOST:PORT, where the other pods call this one");
  }
  const http::Address listen = peer_address_of("--peer-listen", flags.peer_listen);
  const http::Address advertised = flags.peer_advertise.empty()
                                       ? listen
                                       : peer_address_of("--peer-advertise", flags.peer_advertise);
  if (advertised.host.empty() || advertised.host == "0.0.0.0" || advertised.host == "::") {
    throw Error(
        "other pods can't call {}; pass this pod's own address as --peer-advertise HOST:PORT",
        advertised.text());
  }
  // So that one set of flags serves every mode.
  if (config.election.mode == Mode::disabled) return;
  config.peer_listen = listen;
  config.election.ride_out = {.span = span, .address = advertised.text()};
}

}  // namespace

Duration duration_of(const char* flag, const std::string& text) {
  const auto parsed = parse_duration(text);
  if (!parsed || *parsed > limits::kLongestSetting) {
    throw Error("{} {} must be a duration with a unit, such as 500ms, 20s or 1m30s, and at most {}",
                flag, quote(excerpt(text)), format_duration(limits::kLongestSetting));
  }
  return *parsed;
}

sidecar::Config check(const RunFlags& flags) {
  // Field by field: GCC destroys a nested aggregate twice if a later initialiser throws.
  sidecar::Config config;
  config.election = settings_of(flags);
  config.lease = {&kube::kLeases, flags.namespace_name, flags.lease};
  config.origin = {.context = flags.context, .service_account_dir = flags.service_account_dir};
  config.pod = pod_of(flags);
  config.listen = address_of("--listen", flags.listen);
  config.auth_file = flags.auth_file;
  config.state_dir = flags.state_dir;
  config.events = flags.events;
  config.log.level =
      choice_of<sidecar::Level>("--log-level", flags.log_level, {"debug", "info", "warn", "error"});
  config.log.json = choice_of<bool>("--log-format", flags.log_format, {"text", "json"});
  if (!flags.ops_listen.empty()) config.ops_listen = address_of("--ops-listen", flags.ops_listen);
  add_ride_out(flags, config);
  const bool is_local = config.listen.host == http::kLocalhost || config.listen.is_local();
  if (!is_local && flags.auth_file.empty()) {
    throw Error(
        "--listen {} can be reached from outside the pod, so anyone could stop it from leading; "
        "add --auth-file to require a secret, or listen on localhost",
        config.listen.text());
  }
  if (!flags.node.empty()) kube::check_object_name(flags.node, "--node");
  if (!flags.lease.empty()) kube::check_object_name(flags.lease, "--lease");
  if (!flags.namespace_name.empty()) kube::check_namespace(flags.namespace_name, "--namespace");

  if (config.election.mode != Mode::disabled) {
    if (flags.lease.empty()) throw Error("--lease is required: name the Lease that the pods share");
    config.origin.choose(flags.kubeconfig);
  } else if (flags.admission_fence || !flags.leader_label.empty()) {
    throw Error(
        "--admission-fence and --leader-label need the API server, which --ha-mode disabled never "
        "calls; remove them, or choose another mode");
  }
  return config;
}

}  // namespace leasehold::cli
