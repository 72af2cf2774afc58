#include "cli/run_command.hpp"

#include "cli/flag_group.hpp"
#include "sidecar/sidecar.hpp"

namespace leasehold::cli {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  # Compete for the Lease "demo"
  leasehold run --lease demo

  # Compete only between the app's POST /start and its POST /stop
  leasehold run --lease gateway --campaign manual

  # Lead only when no active pod does, using a Lease in another cluster
  leasehold run --lease site --ha-mode standby --kubeconfig witness.yaml

Every flag can also be set in the environment: --lease-duration is
LEASEHOLD_LEASE_DURATION, for example. A flag wins over its variable.
Durations are written as in Go: 500ms, 20s, 1m30s.)";

}  // namespace

void add_run(CLI::App& app, RunFlags& flags) {
  CLI::App& run = *app.add_subcommand("run", "Run the sidecar")->footer(kRunExamples);
  run.callback([&flags] { sidecar::run(check(flags)); });

  const Group lease{run, "The Lease"};
  lease.text("--lease", flags.lease, "NAME",
             "The Lease that the pods compete for; required unless --ha-mode is disabled");
  lease.text("-n,--namespace", flags.namespace_name, "NAME",
             "The Lease's namespace; by default that of the kubeconfig or service account");
  lease.toggle("--assume-new", flags.assume_new,
               "If the Lease is missing, lead at once instead of after one lease duration. This is "
               "safe only if no pod has ever used a Lease of this name");
  lease.text("--identity", flags.identity, "NAME",
             "This pod's name in the election; by default $POD_NAME, or else the hostname");
  lease.text("--node", flags.node, "NAME",
             "This pod's node, for describe, and so that --ride-out can prefer the word of pods on "
             "other nodes");
  lease.text("--kubeconfig", flags.kubeconfig, "FILE",
             "How to reach the Lease's cluster; by default the first of $KUBECONFIG, the pod's "
             "service account and ~/.kube/config");
  lease.text("--context", flags.context, "NAME",
             "The kubeconfig context to use; by default the current one");
  lease.text("--service-account-dir", flags.service_account_dir, "DIR",
             "The directory that holds the service account's token, ca.crt and namespace");

  const Group election{run, "The election"};
  election.text("--lease-duration", flags.lease_duration, "DURATION",
                "How long other pods wait before they take a Lease that is no longer renewed. It "
                "must be whole seconds, and at least 1s above --renew-deadline");
  election.text("--renew-deadline", flags.renew_deadline, "DURATION",
                "How long this pod goes on leading when it can't renew the Lease");
  election.text("--retry-period", flags.retry_period, "DURATION",
                "How often the leader renews the Lease");
  election.text("--campaign", flags.campaign, "MODE",
                "When to compete for the Lease: auto (from the start), or manual (only between the "
                "app's POST /start and its POST /stop)");
  election.text("--ha-mode", flags.ha_mode, "MODE",
                "active (take a free Lease at once), standby (take it after --standby-delay), or "
                "disabled (use no Lease and always lead; safe only with a single pod)");
  election.text("--standby-delay", flags.standby_delay, "DURATION",
                "How long a standby waits for an active pod to take a free Lease");
  election.toggle(
      "--admission-fence", flags.admission_fence,
      "Lead only once the chart's admission policy knows that this pod holds the Lease");

  const Group order{run, "Which pod leads"};
  order.text("--priority", flags.priority, "N",
             "A pod with a higher number gets a free Lease first; 0 by default");
  order.toggle("--prefer-newest-revision", flags.prefer_newest_revision,
               "Give the pods of a Deployment's newest revision the highest priority; needs --pod");
  order.text("--prefer-zone", flags.prefer_zone, "ZONE",
             "Give the pods whose node is in this zone a higher priority; needs --pod");
  order.text("--take-over-after", flags.take_over_after, "DURATION",
             "Ask a leader of lower priority, or a standby, to hand over once this pod has been "
             "fit to lead for this long; off by default");

  const Group outages{run, "Riding out an outage"};
  outages.text("--ride-out", flags.ride_out, "DURATION",
               "Go on leading for this long without the API server, while other pods vouch that "
               "they won't take over; off by default");
  outages.text("--peer-listen", flags.peer_listen, "ADDRESS",
               "The HOST:PORT on which the other pods call this one; required with --ride-out");
  outages.text("--peer-advertise", flags.peer_advertise, "ADDRESS",
               "The HOST:PORT that the other pods are told to call; by default --peer-listen");

  const Group own{run, "The app"};
  own.text("--drain-timeout", flags.drain_timeout, "DURATION",
           "How long to keep the Lease for an app that has yet to confirm that it stopped. The "
           "default, and the minimum, is --renew-deadline");
  own.text("--heartbeat", flags.heartbeat, "DURATION",
           "Stop leading if the app makes no request for this long; off by default");
  own.text("--unready-timeout", flags.unready_timeout, "DURATION",
           "Stop leading if the Pod is not Ready for this long; off by default, and needs --pod");
  own.text("--pod", flags.pod, "NAMESPACE/NAME",
           "The sidecar's own Pod. The sidecar then leads only while the app's container runs");
  own.text("--app-container", flags.app_container, "NAME",
           "The app's container in --pod; by default the first that has LEASEHOLD_URL");
  own.text("--leader-label", flags.leader_label, "KEY=VALUE",
           "Keep this label on the Pod while it leads, for a Service to select; needs --pod");
  own.text("--state-dir", flags.state_dir, "DIR",
           "Keep state here, so that a restarted sidecar can lead again without waiting for its "
           "own Lease to expire");

  const Group serving{run, "Listening and logging"};
  serving.text("--listen", flags.listen, "ADDRESS",
               "Where the app reaches the sidecar: HOST:PORT or unix:PATH. A host other than "
               "loopback needs --auth-file");
  serving.text("--auth-file", flags.auth_file, "FILE",
               "Require this file's content as the bearer token of every request. If the file is "
               "missing, it is created with a random secret");
  serving.text("--ops-listen", flags.ops_listen, "ADDRESS",
               "Also serve /healthz, /status and /metrics on this HOST:PORT or :PORT, read-only "
               "and without authentication");
  serving.text("--log-format", flags.log_format, "FORMAT", "The format of log lines: text or json");
  serving.text("--log-level", flags.log_level, "LEVEL",
               "The lowest level to log: debug, info, warn or error");
  serving.toggle("--events", flags.events,
                 "Record changes of leader as Kubernetes Events; on unless --events=false");
}

}  // namespace leasehold::cli
