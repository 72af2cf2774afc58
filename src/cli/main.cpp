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
    "leasehold holds a Kubernetes Lease for its pod, and tells the app over\n"
    "localhost HTTP whether it may act.";
constexpr const char* kExamples = R"(Examples:
  # Campaign for the Lease "demo", with the credentials that kubectl uses
  leasehold run --lease demo

  # See who leads, and what this pod is waiting for
  leasehold status

  # Run a program only while this pod leads
  leasehold exec -- ./controller

Use "leasehold COMMAND --help" for a command's flags.)";
constexpr const char* kRunExamples = R"(Examples:
  # Campaign for the Lease "demo"
  leasehold run --lease demo

  # Campaign only between the app's POST /start and POST /stop, as on a gateway
  leasehold run --lease gateway --campaign manual

  # Take over only when no active site does, through a Lease in a third cluster
  leasehold run --lease site --ha-mode standby --kubeconfig witness.yaml

Every flag is also a variable: --lease-duration is LEASEHOLD_LEASE_DURATION.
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
  lease.text("--lease", flags.lease, "NAME", "The Lease that the candidates share (required)");
  lease.text("-n,--namespace", flags.namespace_name, "NAME",
             "Its namespace; by default the credentials'");
  lease.toggle("--assume-new", flags.assume_new,
               "Lead at once if the Lease is missing; safe only for a name that was never used");
  lease.text("--identity", flags.identity, "NAME",
             "This candidate; by default $POD_NAME, else the hostname");
  lease.text("--kubeconfig", flags.kubeconfig, "FILE",
             "By default $KUBECONFIG, else in-cluster, else ~/.kube/config");
  lease.text("--context", flags.context, "NAME",
             "The kubeconfig's context; by default its current one");
  lease.text("--service-account-dir", flags.service_account_dir, "DIR",
             "Where the in-cluster credentials are");

  const Group election{run, "The election"};
  election.text("--lease-duration", flags.lease_duration, "DURATION",
                "How long others wait for a silent holder; whole seconds");
  election.text("--renew-deadline", flags.renew_deadline, "DURATION",
                "How long a term lasts without a renewal; at least 1s less");
  election.text("--retry-period", flags.retry_period, "DURATION", "How often the Lease is renewed");
  election.text("--campaign", flags.campaign, "MODE",
                "auto, or manual: only between POST /start and POST /stop");
  election.text("--ha-mode", flags.ha_mode, "MODE",
                "active, standby, or disabled: always leader, with no Lease");
  election.text("--standby-delay", flags.standby_delay, "DURATION",
                "How long a standby leaves a free Lease to active pods");
  election.toggle("--admission-fence", flags.admission_fence,
                  "Begin a term only once the chart's admission policy has seen it");

  const Group own{run, "The app"};
  own.text("--drain-timeout", flags.drain_timeout, "DURATION",
           "How long to wait for the app to confirm a stop; by default, and at least, the renew "
           "deadline");
  own.text("--heartbeat", flags.heartbeat, "DURATION",
           "Step down if the app makes no request for this long");
  own.text("--pod", flags.pod, "NAMESPACE/NAME", "Our own Pod: campaign only while its app runs");
  own.text("--app-container", flags.app_container, "NAME",
           "The app in that Pod; by default the container that has LEASEHOLD_URL");
  own.text("--leader-label", flags.leader_label, "KEY=VALUE",
           "A label kept on the leading Pod only");
  own.text("--state-dir", flags.state_dir, "DIR",
           "Lets a restarted sidecar resume its Lease at once");

  const Group serving{run, "Listening and logging"};
  serving.text("--listen", flags.listen, "ADDRESS",
               "HOST:PORT or unix:PATH; beyond loopback it needs --auth-file");
  serving.text("--auth-file", flags.auth_file, "FILE",
               "A bearer secret that every request must carry; created if missing");
  serving.text("--ops-listen", flags.ops_listen, "ADDRESS",
               "Serve read-only /healthz, /status and /metrics here");
  serving.text("--log-format", flags.log_format, "FORMAT", "text or json");
  serving.text("--log-level", flags.log_level, "LEVEL", "debug, info, warn or error");
  serving.toggle("--events", flags.events, "Write Kubernetes Events; on unless --events=false");
}

// Adds one client command, and its flags beyond those that find the sidecar.
class ClientCommand {
 public:
  ClientCommand(CLI::App& app, const char* name, const char* about, const char* example,
                client::Options& options, std::function<void()> run)
      : command_(*app.add_subcommand(name, about)), options_(options) {
    command_.footer(fmt::format("Example:\n  {}", example))->callback(std::move(run));
    const Group finding{command_, "Finding the sidecar"};
    finding.text("--url", options.url, "URL", "http://HOST:PORT or unix:PATH; also $LEASEHOLD_URL");
    finding.text("--auth-file", options.auth_file, "FILE",
                 "The sidecar's secret, if it has one; also $LEASEHOLD_AUTH_FILE");
  }

  ClientCommand& output() {
    command_.add_option("-o,--output", options_.output, "text or json")->type_name("FORMAT");
    return *this;
  }
  ClientCommand& duration(const char* name, std::optional<Duration>& value, const char* help) {
    return parsed(name, "DURATION", help,
                  [name, &value](const std::string& text) { value = duration_of(name, text); });
  }
  ClientCommand& token(const char* help) {
    return parsed("--token", "N", help, [&value = options_.token](const std::string& text) {
      value = parse_unsigned(text);
      if (!value) throw Error("--token {} is not a whole number", quote(excerpt(text)));
    });
  }
  ClientCommand& owner() {
    Group{command_, "Flags"}.text(
        "--owner", options_.owner, "NAME",
        "This program's name, if several share the sidecar; also $LEASEHOLD_OWNER");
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
      .duration("--wait", options.wait, "Wait this long for the sidecar to answer")
      .output();
  add("watch", client::watch, "Print the status at each change", "leasehold watch").output();
  add("check", client::check, "Exit 0 if this pod leads, 1 if not, 2 on an error",
      "leasehold check --for 5s && ./backup")
      .duration("--for", options.valid_for, "Only with this much of the grant left")
      .duration("--wait", options.wait, "Wait this long for a yes")
      .token("Only in this term")
      .owner()
      .cli()
      .add_flag("--print-token", options.print_token, "Print the term's token");
  add("start", client::start, "Become a candidate", "leasehold start")
      .duration("--heartbeat", options.heartbeat, "Promise a request this often")
      .owner();
  add("stop", client::stop, "Confirm that guarded work has ended, and release the Lease",
      "leasehold stop --rejoin=false")
      .duration("--wait", options.wait, "Wait this long for the release")
      .token("Refuse if the app was told of a later term")
      .owner()
      .cli()
      .add_flag_function(
          "--rejoin", [&options](std::int64_t count) { options.rejoin = count > 0; },
          "Stay a candidate; the default under --campaign auto, unless --rejoin=false");
  add("exec", client::exec, "Run a program only while this pod leads",
      "leasehold exec -- ./controller --verbose")
      .duration("--heartbeat", options.heartbeat,
                "Give up the Lease if this command freezes for that long")
      .cli()
      .positionals_at_end()
      ->add_option("COMMAND", options.command, "The program and its arguments, after --")
      ->type_name("")
      ->required();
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
    throw Error("{}; see --help", error.what());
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
