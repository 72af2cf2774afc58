#include "cli/client_commands.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flag_group.hpp"
#include "cli/run_flags.hpp"

namespace leasehold::cli {
namespace {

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

}  // namespace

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

}  // namespace leasehold::cli
