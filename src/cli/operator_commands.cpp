#include "cli/operator_commands.hpp"

#include <cstdlib>

#include "base/duration.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/run_flags.hpp"
#include "operator/cluster.hpp"
#include "operator/terminal.hpp"

namespace leasehold::cli {
namespace {

using operating::Options;
using OperatorAction = void (*)(operating::Cluster&, const Options&);

constexpr int kRefused = 1;
constexpr int kFailed = 2;

// Watches and credential plugins have threads that never end, so nothing is destroyed.
[[noreturn]] void operate(OperatorAction action, const Options& options) {
  try {
    action(*new operating::Cluster{options}, options);
  } catch (const Error& error) {
    operating::tell(fmt::format("leasehold: {}", error.what()));
    std::_Exit(dynamic_cast<const operating::Refusal*>(&error) != nullptr ? kRefused : kFailed);
  }
  std::_Exit(EXIT_SUCCESS);
}

// As in kubectl, -n=NAME means -n NAME, and the last of a repeated flag wins.
CLI::Option* add_value(CLI::App& command, const char* name, const char* kind, const char* help,
                       const std::function<void(const std::string&)>& take) {
  const auto take_bare = [take](const std::string& text) {
    take(text.substr(text.starts_with('=') ? 1 : 0));
  };
  return command.add_option_function<std::string>(name, take_bare, help)
      ->type_name(kind)
      ->take_last();
}

CLI::Option* add_text(CLI::App& command, const char* name, const char* kind, std::string& value,
                      const char* help) {
  return add_value(command, name, kind, help, [&value](const std::string& text) { value = text; });
}

CLI::Option* add_duration(CLI::App& command, const char* name, Duration& value, const char* help) {
  const auto take = [name, &value](const std::string& text) {
    value = duration_of(name, text);
    // As in kubectl, 0 is no limit.
    if (value == 0s) value = limits::kLongestSetting;
  };
  return add_value(command, name, "DURATION", help, take)->default_str(format_duration(value));
}

void check_release(const Options& options) {
  if (!options.force) {
    throw Error(
        "release takes the Lease from a holder without its consent, so it needs --force; to move "
        "the lead from a live pod, use handover");
  }
  if (!options.yes && !operating::can_ask()) {
    throw Error("release asks before it acts, but there is no terminal; add --yes in a script");
  }
}

}  // namespace

void add_cluster_flags(CLI::App& app, Options& options) {
  for (CLI::Option* flag :
       {add_text(app, "-n,--namespace", "NAME", options.namespace_name,
                 "The Lease's namespace; by default that of the context"),
        add_text(app, "--kubeconfig", "FILE", options.kubeconfig,
                 "The kubeconfig; by default $KUBECONFIG, or else ~/.kube/config"),
        add_text(app, "--context", "NAME", options.context,
                 "The kubeconfig context to use; by default the current one"),
        add_duration(app, "--request-timeout", options.request_timeout,
                     "How long to wait for each answer from the API server")}) {
    flag->group("Finding the cluster");
  }
}

void add_operator_commands(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, OperatorAction action, const char* about,
                       const char* example) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, about);
    command.group("Commands for an operator")
        ->footer(fmt::format("Example:\n  {} {} {}", app.get_name(), name, example))
        ->callback([action, &options] {
          if (action == operating::release) check_release(options);
          operate(action, options);
        });
    if (action != operating::list) {
      command.add_option("LEASE", options.lease, "The Lease's name")->type_name("")->required();
    }
    add_value(command, "-o,--output", "FORMAT", "The output format: text (the default) or json",
              [&options](const std::string& text) {
                options.json = text == "json";
                if (options.json || text == "text") return;
                throw Error("--output {} is unknown; use text or json", quote(excerpt(text)));
              });
    add_cluster_flags(command, options);
    return command;
  };

  CLI::App& list = add("list", operating::list, "List the elections and their leaders", "-A");
  list.add_flag("-A,--all-namespaces", options.all_namespaces, "List them in every namespace");
  list.add_flag("-w,--watch", options.watch, "Go on to print each election when it changes");

  CLI::App& describe = add("describe", operating::describe,
                           "Show an election's candidates, history and problems", "shop");

  CLI::App& handover =
      add("handover", operating::handover, "Move the lead to another pod", "shop --to shop-1");
  add_text(handover, "--to", "POD", options.to,
           "The next leader's identity; by default the candidate with the highest priority");
  add_duration(handover, "--timeout", options.timeout, "How long to wait for it to lead");

  CLI::App& pause = add("pause", operating::pause, "Stop the leader, and let no pod lead",
                        "shop --reason 'database upgrade'");
  add_text(pause, "--reason", "TEXT", options.reason, "A note for whoever finds it paused");
  add_duration(pause, "--timeout", options.timeout, "How long to wait for the leader to drain");

  add("resume", operating::resume, "End a pause", "shop");

  CLI::App& release = add("release", operating::release,
                          "Free a Lease whose holder you know to be dead", "shop --force");
  release.add_flag("--force", options.force,
                   "Required. If the holder's app still runs, two pods will act at once");
  release.add_flag("-y,--yes", options.yes, "Don't ask first");

  for (CLI::App* command : {&describe, &handover, &pause, &release}) {
    add_duration(*command, "--wait", options.wait,
                 "How long to wait for a sidecar to answer the roll call");
  }
}

}  // namespace leasehold::cli
