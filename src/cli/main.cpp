#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/client_commands.hpp"
#include "cli/completion.hpp"
#include "cli/operator_commands.hpp"
#include "cli/run_command.hpp"

namespace leasehold::cli {
namespace {

constexpr int kBadUsage = 2;

constexpr const char* kAbout =
    "leasehold elects one leader among an app's pods. It runs as a sidecar, holds a\n"
    "Kubernetes Lease for its pod, and tells the app over localhost HTTP whether it\n"
    "may act. \"run\" starts the sidecar, and the commands beside it talk to a running\n"
    "one. An operator's commands talk to the API server, as kubectl does.";
constexpr const char* kExamples = R"(Examples:
  # Compete for the Lease "demo", with the credentials that kubectl uses
  leasehold run --lease demo

  # See who leads, and what this pod is waiting for
  leasehold status

  # Run a program only while this pod leads
  leasehold exec -- ./controller

  # From your own machine, see every election in the cluster
  leasehold list -A

Use "leasehold COMMAND --help" for a command's flags.)";

// Under these names, the binary is a kubectl plugin and that plugin's completion.
constexpr std::string_view kPluginName = "kubectl-leasehold";
constexpr std::string_view kPluginCompleterName = "kubectl_complete-leasehold";
constexpr const char* kAboutPlugin =
    "Look at and steer the elections that leasehold sidecars hold.";
constexpr const char* kPluginFooter =
    R"(Use "kubectl leasehold COMMAND --help" for a command's flags.)";

// Lays help out as kubectl does: each flag on a line, with its meaning below.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(14);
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

std::string explain_usage_error(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return error.what();
  const char* kind = app.get_subcommands().empty() ? "command" : "argument";
  if (unknown.front().starts_with('-')) kind = "flag";
  return fmt::format("unknown {} {}", kind, quote(excerpt(unknown.front())));
}

int dispatch(int argc, char** argv) {
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  const std::string_view path = argc > 0 ? arguments.front() : "";
  const bool is_plugin = path.ends_with(kPluginName) || path.ends_with(kPluginCompleterName);
  CLI::App app{is_plugin ? kAboutPlugin : kAbout, is_plugin ? "kubectl leasehold" : "leasehold"};
  app.formatter(std::make_shared<HelpFormatter>());
  app.group("Commands");
  app.option_defaults()->group("Flags");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "leasehold " LEASEHOLD_VERSION, "Show the version");
  app.require_subcommand(0, 1);

  RunFlags flags;
  client::Options options;
  int exit_code = 0;
  operating::Options operator_options;
  if (!is_plugin) {
    add_run(app, flags);
    add_client_commands(app, options, exit_code);
  }
  add_operator_commands(app, operator_options);
  if (is_plugin) {
    add_cluster_flags(app, operator_options);
  } else {
    add_completion(app);
  }
  for (CLI::App* command : app.get_subcommands({})) command->get_help_ptr()->group("Flags");
  app.footer(is_plugin ? kPluginFooter : kExamples);
  if (path.ends_with(kPluginCompleterName)) complete(app, arguments.subspan(1));
  if (argc > 1 && arguments[1] == kCompleteCommand) complete(app, arguments.subspan(2));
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
