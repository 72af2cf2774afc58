#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/run_flags.hpp"
#include "client/commands.hpp"
#include "sidecar/sidecar.hpp"

namespace leasehold::cli {
namespace {

constexpr int kBadUsage = 2;

constexpr const char* kAbout =
    "leasehold elects one leader among an app's pods. It runs as a sidecar, holds a\n"
    "Kubernetes Lease for its pod, and tells the app over localhost HTTP whether it\n"
    "may act. \"run\" starts the sidecar. The other commands talk to a running one.";
constexpr const char* kExamples = R"(Examples:
  # Compete for the Lease "demo", with the credentials that kubectl uses
  leasehold run --lease demo

  # See who leads, and what this pod is waiting for
  leasehold status

  # Run a program only while this pod leads
  leasehold exec -- ./controller

Use "leasehold COMMAND --help" for a command's flags.)";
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

// Lays help out as kubectl does: each flag on a line, with its meaning below.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(10);
    enable_footer_formatting(false);
    enable_description_formatting(false);
    label("OPTIONS", "flags");
    label("SUBCOMMAND", "COMMAND");
    label("POSITIONALS", "Arguments");
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    return fmt::format("Usage:\n  {}\n", trim(Formatter::make_usage(app, std::move(name))));
  }

  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    const std::string& preset = option->get_default_str();
    const bool takes_value = !is_positional && option->get_expected_min() > 0;
    return fmt::format("  {}{}{}\n      {}\n",
                       is_positional ? option->get_name(true) : make_option_name(option, false),
                       takes_value ? " " + option->get_type_name() : "",
                       preset.empty() ? "" : " (default " + preset + ")",
                       option->get_description());
  }
};

// Adds the flags of one heading, each also a LEASEHOLD_ variable. They are taken as text and
// checked by us, because CLI11 silently skips a variable that fails one of its own validators.
struct Group {
  CLI::App& command;
  const char* heading;

  CLI::Option* text(const std::string& name, std::string& value, const char* kind,
                    const char* help) const {
    return finish(command.add_option(name, value, help)->type_name(kind)->capture_default_str());
  }
  void toggle(const std::string& name, bool& value, const char* help) const {
    finish(command.add_flag(name, value, help));
  }

 private:
  CLI::Option* finish(CLI::Option* option) const {
    std::string variable = "LEASEHOLD_";
    for (const char letter : option->get_lnames().front()) {
      variable += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    }
    return option->envname(variable)->group(heading)->take_last();
  }
};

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

  const Group outages{run, "Riding out an outage"};
  outages.text("--ride-out", flags.ride_out, "DURATION",
               "Go on leading for this long without the API server, while other pods vouch that "
               "they won't take over; off by default");
  outages.text("--peer-listen", flags.peer_listen, "ADDRESS",
               "The HOST:PORT on which the other pods call this one; required with --ride-out");
  outages.text("--peer-advertise", flags.peer_advertise, "ADDRESS",
               "The HOST:PORT that the other pods are told to call; by default --peer-listen");
  outages.text("--node", flags.node, "NAME",
               "This pod's node, so that the leader can prefer the word of pods on other nodes");

  const Group own{run, "The app"};
  own.text("--drain-timeout", flags.drain_timeout, "DURATION",
           "How long to keep the Lease for an app that has yet to confirm that it stopped. The "
           "default, and the minimum, is --renew-deadline");
  own.text("--heartbeat", flags.heartbeat, "DURATION",
           "Stop leading if the app makes no request for this long; off by default");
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

// Adds one client command, and its flags beyond those that find the sidecar.
class ClientCommand {
 public:
  ClientCommand(CLI::App& app, const char* name, const char* about, const char* example,
                client::Options& options, std::function<void()> run)
      : command_(*app.add_subcommand(name, about)), options_(options) {
    command_.footer(fmt::format("Example:\n  {}", example))->callback(std::move(run));
    const Group finding{command_, "Finding the sidecar"};
    finding.text("--url", options.url, "URL",
                 "The sidecar's address: http://HOST:PORT or unix:PATH; also $LEASEHOLD_URL");
    finding.text("--auth-file", options.auth_file, "FILE",
                 "The file with the sidecar's secret, if it has one; also $LEASEHOLD_AUTH_FILE");
  }

  ClientCommand& output() {
    return parsed("-o,--output", "FORMAT", "The output format: text (the default) or json",
                  [&value = options_.output](const std::string& text) {
                    if (text != "text" && text != "json") {
                      throw Error("--output {} is unknown; use text or json", quote(excerpt(text)));
                    }
                    value = text;
                  });
  }
  ClientCommand& duration(const char* name, std::optional<Duration>& value, const char* help) {
    return parsed(name, "DURATION", help,
                  [name, &value](const std::string& text) { value = duration_of(name, text); });
  }
  ClientCommand& token(const char* help) {
    return parsed("--token", "N", help, [&value = options_.token](const std::string& text) {
      value = parse_unsigned(text);
      if (!value)
        throw Error("--token {} is not a whole number; pass what check --print-token printed",
                    quote(excerpt(text)));
    });
  }
  ClientCommand& owner() {
    Group{command_, "Flags"}.text("--owner", options_.owner, "NAME",
                                  "A name for this program, so that the sidecar can tell it from "
                                  "others in the pod; also $LEASEHOLD_OWNER");
    return *this;
  }
  CLI::App& cli() { return command_; }

 private:
  ClientCommand& parsed(const char* name, const char* kind, const char* help,
                        const std::function<void(const std::string&)>& take) {
    command_.add_option_function<std::string>(name, take, help)->type_name(kind);
    return *this;
  }

  CLI::App& command_;
  client::Options& options_;
};

void add_client_commands(CLI::App& app, client::Options& options, int& exit_code) {
  const auto add = [&](const char* name, int (*run)(const client::Options&), const char* about,
                       const char* example) {
    return ClientCommand{app,     name,    about,
                         example, options, [&, run] { exit_code = run(options); }};
  };
  add("status", client::status, "Show who leads and what this pod is waiting for",
      "leasehold status -o json")
      .duration("--wait", options.wait, "Wait up to this long for the sidecar to answer")
      .output();
  add("watch", client::watch, "Print the status now and whenever it changes", "leasehold watch")
      .output();
  add("check", client::check, "Exit 0 if this pod leads, 1 if not, 2 on an error",
      "leasehold check --for 5s && ./backup")
      .duration("--for", options.valid_for,
                "Succeed only if the answer stays valid for at least this long")
      .duration("--wait", options.wait, "Wait up to this long for this pod to lead")
      .token("Succeed only if this pod has led without a break since it was given this token")
      .owner()
      .cli()
      .add_flag("--print-token", options.print_token,
                "Print the token, a number that rises each time a pod begins to lead");
  add("start", client::start, "Make this pod compete for the Lease", "leasehold start")
      .duration("--heartbeat", options.heartbeat,
                "Have the sidecar stop leading if the app makes no request for this long")
      .owner();
  add("stop", client::stop, "Stop leading, and confirm that this program's work has ended",
      "leasehold stop --rejoin=false")
      .duration("--wait", options.wait,
                "Wait up to this long for the Lease to be released; by default 1s")
      .token("Fail, and go on leading, if the app has since been given a higher token")
      .owner()
      .cli()
      .add_flag_function(
          "--rejoin", [&options](std::int64_t count) { options.rejoin = count > 0; },
          "Go on competing for the Lease afterwards. The default is true under --campaign auto, "
          "and false under manual or after a start");
  add("exec", client::exec, "Run a program only while this pod leads",
      "leasehold exec -- ./controller --verbose")
      .duration("--heartbeat", options.heartbeat,
                "Have the sidecar stop leading if leasehold exec itself is frozen for this long; "
                "by default 15s")
      .cli()
      .positionals_at_end()
      ->add_option("COMMAND", options.command,
                   "The program to run and its arguments, written after --")
      ->type_name("")
      ->required();
}

std::string explain_usage_error(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return error.what();
  const char* kind = app.get_subcommands().empty() ? "command" : "argument";
  if (unknown.front().starts_with('-')) kind = "flag";
  return fmt::format("unknown {} {}", kind, quote(excerpt(unknown.front())));
}

int dispatch(int argc, char** argv) {
  CLI::App app{kAbout, "leasehold"};
  app.formatter(std::make_shared<HelpFormatter>());
  app.group("Commands");
  app.option_defaults()->group("Flags");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "leasehold " LEASEHOLD_VERSION, "Show the version");
  app.require_subcommand(0, 1);

  RunFlags flags;
  client::Options options;
  int exit_code = 0;
  add_run(app, flags);
  add_client_commands(app, options, exit_code);
  for (CLI::App* command : app.get_subcommands({})) command->get_help_ptr()->group("Flags");
  app.footer(kExamples);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& shown) {
    return app.exit(shown);
  } catch (const CLI::ParseError& error) {
    throw Error("{}; add --help to see the usage", explain_usage_error(app, error));
  }
  if (!app.get_subcommands().empty()) return exit_code;
  fmt::print(stderr, "{}", app.help());
  return kBadUsage;
}

}  // namespace
}  // namespace leasehold::cli

int main(int argc, char** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  try {
    return leasehold::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "leasehold: %s\n", error.what());
    return leasehold::cli::kBadUsage;
  }
}
