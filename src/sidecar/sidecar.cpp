#include "sidecar/sidecar.hpp"

#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "api/routes.hpp"
#include "base/background.hpp"
#include "base/duration.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "http/listen.hpp"
#include "http/server.hpp"
#include "kube/names.hpp"
#include "sidecar/fence_keeper.hpp"
#include "sidecar/lease_link.hpp"
#include "sidecar/narrator.hpp"
#include "sidecar/peer_link.hpp"
#include "sidecar/pod_link.hpp"
#include "sidecar/process.hpp"
#include "sidecar/registrar.hpp"
#include "sidecar/state_dir.hpp"

namespace leasehold::sidecar {
namespace {

constexpr Duration kFarewell = 250ms;  // for each of answers, the label, Events and log lines
constexpr std::size_t kSecretLength = 40;

// In a pod the app may have any uid, and the volume keeps others out. Elsewhere the mode must.
mode_t sharing_mode(const Config& config) { return config.pod ? 0666 : 0600; }

std::string read_secret(const Config& config) {
  if (config.auth_file.empty()) return "";
  return blaming("--auth-file", [&] {
    if (!file_exists(config.auth_file)) {
      create_file(config.auth_file, random_name(kSecretLength), sharing_mode(config) & 0644U);
    }
    return read_word(config.auth_file);
  });
}

kube::Credentials::Warn warn_of_credentials(Log& log) {
  return
      [&log](const std::string& cause) { log.problem("keeping the last good credentials", cause); };
}

// Wires the parts together. Its threads are never joined: the process exits from under them.
class Sidecar {
 public:
  Sidecar(const Config& config, const StateDir& state, const std::string& secret,
          kube::Credentials* credentials, Log& log);
  [[noreturn]] void run(const Fd& signals);

 private:
  void link_to_cluster(kube::Credentials& credentials);
  void start_threads();
  void carry_out(const Coordinator::Step& step);
  void wake_waiters() const;
  void on_signal(const ReceivedSignal& signal);
  [[noreturn]] void exit();

  const Config& config_;
  const StateDir& state_;
  Log& log_;
  Watchdog watchdog_;
  api::StatusFormatter formatter_;
  Metrics metrics_;
  Narrator narrator_;
  Coordinator coordinator_;
  api::AppApi app_api_;
  api::OpsApi ops_api_;
  http::Server server_;
  std::optional<http::Server> ops_server_;
  std::optional<kube::Credentials> local_credentials_;
  std::optional<LeaseLink> lease_;
  std::optional<PeerLink> peers_;
  std::optional<PodLink> pod_;
  std::optional<FenceKeeper> fence_;
  std::optional<EventSender> events_;
  std::optional<Registrar> registrar_;
  bool signalled_ = false;
};

Sidecar::Sidecar(const Config& config, const StateDir& state, const std::string& secret,
                 kube::Credentials* credentials, Log& log)
    : config_(config),
      state_(state),
      log_(log),
      formatter_(config.election, config.lease.name.empty() ? "" : config.lease.text()),
      metrics_(config.lease),
      narrator_(formatter_, log,
                [this](kube::LeaseEvent event) {
                  if (events_) events_->add(std::move(event));
                }),
      coordinator_(
          config.election, [this](const auto& step) { carry_out(step); },
          [this] { wake_waiters(); }),
      app_api_(coordinator_, formatter_, affordable_waiters()),
      ops_api_(coordinator_, formatter_,
               [this] {
                 return metrics_.render(coordinator_.submit(election::Tick{}), formatter_, app_api_,
                                        log_);
               }),
      server_(
          blaming("--listen", [&] { return http::listen_on(config.listen, sharing_mode(config)); }),
          affordable_waiters() + limits::kSpareConnections, api::Router{app_api_.routes(), secret},
          watchdog_) {
  if (const auto& address = config.ops_listen) {
    ops_server_.emplace(
        blaming("--ops-listen", [&] { return http::listen_on(*address, sharing_mode(config)); }),
        limits::kOpsConnections, api::Router{ops_api_.routes()}, watchdog_);
  }
  if (credentials != nullptr) link_to_cluster(*credentials);
}

void Sidecar::link_to_cluster(kube::Credentials& credentials) {
  const election::Settings& settings = config_.election;
  const kube::Watch::Timing timing{.request_timeout = settings.request_timeout(),
                                   .longest_backoff = settings.retry_period,
                                   .longest_retry_after = settings.lease_duration};
  lease_.emplace(config_.lease, timing, credentials, coordinator_, metrics_, watchdog_, log_);
  if (const auto& address = config_.peer_listen) {
    blaming("--peer-listen", [&] { peers_.emplace(*address, settings, coordinator_, watchdog_); });
  }
  if (config_.events) events_.emplace(config_, credentials, log_);
  if (auto roster = kube::roster_of(config_.lease)) {
    registrar_.emplace(config_, std::move(*roster), credentials, coordinator_, formatter_, log_);
  }
  if (settings.admission_fence)
    fence_.emplace(config_.lease, timing, credentials, coordinator_, log_);
  if (!config_.pod) return;
  // Our Pod is in this cluster, wherever the Lease is.
  if (kube::running_in_cluster() && !config_.origin.kubeconfigs.empty()) {
    local_credentials_.emplace(
        kube::Origin{.service_account_dir = config_.origin.service_account_dir},
        warn_of_credentials(log_));
  }
  pod_.emplace(*config_.pod, timing, settings.lease_duration,
               local_credentials_ ? *local_credentials_ : credentials, coordinator_, log_);
}

void Sidecar::start_threads() {
  server_.start();
  if (ops_server_) ops_server_->start();
  abort_when_stuck(watchdog_, log_);
  if (events_) run_in_background([this] { events_->run(); });
  if (fence_) run_in_background([this] { fence_->run(); });
  if (registrar_) run_in_background([this] { registrar_->run(); });
  if (pod_) pod_->start();
  if (peers_) peers_->start();
  // Last, so that a start that fails has taken no Lease.
  if (lease_) lease_->start();
}

void Sidecar::run(const Fd& signals) {
  coordinator_.tick();
  try {
    start_threads();
  } catch (const Error& error) {
    // To unwind would destroy what the threads that did start are using.
    log_.write(Level::error, "cannot start: raise the pod's limit on processes or memory",
               {{"error", error.what()}});
    log_.flush(kFarewell);
    std::_Exit(EXIT_FAILURE);
  }

  while (true) {
    std::array<pollfd, 3> watched{{{.fd = signals.get(), .events = POLLIN},
                                   {.fd = coordinator_.finished().fd(), .events = POLLIN},
                                   {.fd = coordinator_.timer(), .events = POLLIN}}};
    poll_until(watched, kNever);
    const Watchdog::Task task{watchdog_, "the main loop"};
    if (watched[0].revents != 0) on_signal(take_signal(signals));
    if (watched[1].revents != 0) exit();
    coordinator_.tick();
  }
}

void Sidecar::carry_out(const Coordinator::Step& step) {
  if (step.effects.keep) state_.keep(*step.effects.keep);
  if (lease_) lease_->carry_out(step.effects);
  if (step.effects.call) peers_->call(std::move(*step.effects.call));
  if (fence_) fence_->see(step.lease.holder, step.lease.version);
  if (pod_ && step.after.role.token != step.before.role.token)
    pod_->set_leading(step.after.leading());
  // A quiet Pod gives no sign of a dead watch, but the Lease's took the same path.
  if (pod_ && step.effects.replace_watch) pod_->replace_watch();
  for (const auto& notice : step.effects.notices) metrics_.count_notice(notice);
  narrator_.narrate(step);
  if (registrar_) registrar_->see(step);
}

void Sidecar::wake_waiters() const {
  server_.wake();
  if (ops_server_) ops_server_->wake();
}

void Sidecar::on_signal(const ReceivedSignal& signal) {
  const Log::Fields fields{{"signal", signal.number == SIGTERM ? "SIGTERM" : "SIGINT"}};
  if (std::exchange(signalled_, true)) {
    log_.write(Level::warn, "second signal: exiting without a release", fields);
    log_.flush(kFarewell);
    std::_Exit(0);
  }
  log_.write(Level::info, "shutting down", fields);
  coordinator_.submit(election::Shutdown{signal.number == SIGTERM && !signal.is_from_inside_pod});
}

void Sidecar::exit() {
  const Instant unlisted_by = BootClock::now() + kFarewell;
  if (registrar_) registrar_->leave();
  server_.await_answers(BootClock::now() + kFarewell);
  if (pod_) pod_->flush(BootClock::now() + kFarewell);
  if (events_) events_->flush(kFarewell);
  if (registrar_) registrar_->flush(unlisted_by);
  log_.flush(kFarewell);
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();  // _Exit skips it
#endif
  std::_Exit(0);
}

void log_start(const Config& config, const std::optional<kube::Profile>& profile, Log& log) {
  const election::Settings& settings = config.election;
  log.write(Level::info, "leasehold started",
            {{"version", LEASEHOLD_VERSION},
             {"server", profile ? profile->server.text() : "none"},
             {"lease", profile ? config.lease.text() : "none"},
             {"identity", settings.identity},
             {"leaseDuration", format_duration(settings.lease_duration)},
             {"renewDeadline", format_duration(settings.renew_deadline)},
             {"retryPeriod", format_duration(settings.retry_period)},
             {"haMode", std::string{election::kModeNames.at(static_cast<int>(settings.mode))}},
             {"listen", config.listen.text()}});
  if (profile && (profile->skip_verification || profile->server.scheme != "https")) {
    log.write(Level::warn, "the kubeconfig does not have the API server's identity verified");
  }
}

}  // namespace

void run(Config config) {
  const Fd signals = prepare_process();
  // Never destroyed, since its thread outlives a failed start.
  Log& log = *new Log{config.log};

  std::optional<kube::Credentials> credentials;
  std::optional<kube::Profile> profile;
  if (config.election.mode != election::Mode::disabled) {
    profile = credentials.emplace(config.origin, warn_of_credentials(log)).profile();
  }
  if (config.lease.namespace_name.empty())
    config.lease.namespace_name = profile.value_or(kube::Profile{}).default_namespace;
  kube::check_namespace(config.lease.namespace_name, "--namespace");

  config.election.ride_out.key = random_name(kSecretLength);
  const StateDir state =
      blaming("--state-dir", [&] { return StateDir{config.state_dir, config.election}; });

  Sidecar sidecar{config, state, read_secret(config), credentials ? &*credentials : nullptr, log};
  log_start(config, profile, log);
  sidecar.run(signals);
}

}  // namespace leasehold::sidecar
