#include "cli/client_commands.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flag_group.hpp"
#include "cli/run_flags.hpp"
#include "client/signals.hpp"

namespace leasehold::cli {
namespace {

// Adds one client command and its flags.
class ClientCommand {
 public:
  ClientCommand(CLI::App& app, const char* name, const char* about, const char* example,
                client::Options& options, std::function<void()> run)
      : command_(*app.add_subcommand(name, about)), options_(options) {
    command_.footer(fmt::format("Example:\n  {}", example))->callback(std::move(run));
  }

  ClientCommand& finds_sidecar() {
    const Group finding{command_, "Finding the sidecar"};
    finding.text("--url", options_.url, "URL",
                 "The sidecar's address: http://HOST:PORT or unix:PATH; also $LEASEHOLD_URL");
    finding.text("--auth-file", options_.auth_file, "FILE",
                 "The file with the sidecar's secret, if it has one; also $LEASEHOLD_AUTH_FILE");
    return *this;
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
  ClientCommand& operand(const char* name, const char* help) {
    command_.add_option(name, options_.operand, help)->type_name("")->required();
    return *this;
  }
  ClientCommand& state_dir(const char* help) {
    return parsed("--state-dir", "DIR", help,
                  [&value = options_.state_dir](const std::string& text) { value = text; });
  }
  ClientCommand& stop_signal(const char* help) {
    return parsed(
        "--stop-signal", "SIGNAL", help, [&value = options_.stop_signal](const std::string& text) {
          value = blaming("--stop-signal", [&] { return client::parse_stop_signal(text); });
        });
  }
  ClientCommand& hook(const char* name, std::optional<std::string>& value, const char* help) {
    return parsed(name, "HOOK", help, [&value](const std::string& text) { value = text; });
  }
  ClientCommand& probe_fields(const char* name, std::vector<std::string>& words, const char* help) {
    command_.add_option(name, words, help)->type_name("FIELD=VALUE")->allow_extra_args(false);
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

}  // namespace

void add_client_commands(CLI::App& app, client::Options& options, int& exit_code) {
  using Run = int (*)(const client::Options&);
  const auto add_local = [&](const char* name, Run run, const char* about, const char* example) {
    return ClientCommand{app,     name,    about,
                         example, options, [&, run] { exit_code = run(options); }};
  };
  const auto add = [&](const char* name, Run run, const char* about, const char* example) {
    return add_local(name, run, about, example).finds_sidecar();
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
  // None of these flags has a variable, since "run" has some of the same names.
  CLI::App& exec =
      add("exec", client::exec, "Run a program only while this pod leads",
          "leasehold exec -- ./controller --verbose")
          .duration(
              "--heartbeat", options.heartbeat,
              "Have the sidecar stop leading if leasehold exec itself is frozen for this long; "
              "by default 15s")
          .stop_signal("The signal that stops the program, as in a Dockerfile; by default SIGTERM")
          .duration(
              "--stop-timeout", options.stop_timeout,
              "How long the program may take to stop while the Lease is renewed; by default 30s")
          .state_dir(
              "A writable directory in which to note for leasehold probe whether the program runs")
          .hook("--on-gain", options.on_gain,
                "A command to run, or a URL to POST to, when this pod begins to lead. With a hook, "
                "the program runs on followers too")
          .hook("--on-lose", options.on_lose,
                "A command or URL that makes the program stop acting as the leader. It also runs "
                "once at the start")
          .duration("--gain-timeout", options.gain_timeout,
                    "How long to keep trying --on-gain before giving way; by default 30s")
          .cli();
  exec.positionals_at_end()
      ->add_option("COMMAND", options.command,
                   "The program to run and its arguments, written after --")
      ->type_name("");
  // The words after -- bypass the option, which would take "[a,b]" for a list of two.
  exec.prefix_command(CLI::PrefixCommandMode::SeparatorOnly)->callback([&] {
    if (const auto rest = exec.remaining(); !rest.empty()) {
      options.command.assign(rest.begin() + 1, rest.end());
    }
    exit_code = client::exec(options);
  });
  add_local("probe", client::probe, "Run an app's probe only while leasehold exec runs the app",
            "leasehold probe liveness --state-dir=/state --liveness=tcpSocket.port=8080")
      .operand("KIND", "The probe to answer: liveness, readiness or startup")
      .state_dir("The directory that leasehold exec has as --state-dir")
      .probe_fields(
          "--liveness", options.liveness,
          "One field of the app's livenessProbe, such as httpGet.path=/healthz; repeat it for each")
      .probe_fields("--readiness", options.readiness, "One field of the app's readinessProbe")
      .probe_fields("--startup", options.startup, "One field of the app's startupProbe");
  add_local("copy", client::copy, "Copy this binary, for another container to run",
            "leasehold copy /shared/leasehold")
      .operand("PATH", "The file to write");
  add_local(client::kPostHookCommand, client::post_hook, "Call a hook for leasehold exec",
            "leasehold post-hook http://localhost:8080/promote")
      .operand("URL", "Where to POST")
      .cli()
      .group("");  // hidden
}

}  // namespace leasehold::cli
