#include "kube/exec_plugin.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/program.hpp"
#include "base/text.hpp"

namespace leasehold::kube {
namespace {

std::vector<std::string> plugin_environment(const ExecPlugin& plugin, const Profile& profile,
                                            const std::string& authority) {
  Json info{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (plugin.wants_cluster) {
    info["spec"]["cluster"] = {{"server", profile.server.text()},
                               {"tls-server-name", profile.server_name},
                               {"insecure-skip-tls-verify", profile.skip_verification},
                               {"certificate-authority-data", base64_encode(authority)}};
  }
  if (plugin.wants_cluster && profile.proxy)
    info["spec"]["cluster"]["proxy-url"] = profile.proxy->text();
  std::vector<std::string> variables = plugin.variables;
  variables.push_back("KUBERNETES_EXEC_INFO=" + to_text(info));
  return environment_with(std::move(variables));
}

pid_t spawn(const ExecPlugin& plugin, std::vector<std::string> variables, int output) {
  std::vector<std::string> words = plugin.arguments;
  words.insert(words.begin(), plugin.command);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // What it says there may hold a secret, and our errors are published.
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // It must not inherit our blocked and ignored signals.
  sigset_t signals;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, plugin.command.c_str(), &files, &attributes,
                                   as_argv(words).data(), as_argv(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) {
    throw Error("{}. {}", errno_text(failure),
                plugin.install_hint.empty() ? "Add it to the image" : excerpt(plugin.install_hint));
  }
  return child;
}

// Returns its exit code, having killed it if it was late.
int reap(pid_t child, Instant deadline) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (BootClock::now() >= deadline) kill(-child, SIGKILL);
    std::this_thread::sleep_for(1ms);
  }
  return exit_code_of(status);
}

std::string collect_output(const ExecPlugin& plugin, std::vector<std::string> variables) {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("{}", errno_text());
  const Fd output{ends[0]};

  const pid_t child = spawn(plugin, std::move(variables), Fd{ends[1]}.get());
  const Instant deadline = BootClock::now() + limits::kExecPluginTime;
  std::string printed;
  try {
    printed = read_all(output.get(), "its output", deadline);
  } catch (const Error&) {
    reap(child, kLongAgo);
    throw;
  }
  const int code = reap(child, deadline);
  if (code != 0) throw Error("it exited with {}; run it by hand to see why", code);
  return printed;
}

}  // namespace

IssuedCredential run_exec_plugin(const ExecPlugin& plugin, const Profile& profile,
                                 const std::string& authority) {
  try {
    const Json reply =
        parse_json(collect_output(plugin, plugin_environment(plugin, profile, authority)));
    IssuedCredential issued{.token = text_field(reply, {"status", "token"}),
                            .certificate = text_field(reply, {"status", "clientCertificateData"}),
                            .key = text_field(reply, {"status", "clientKeyData"})};
    if (issued.token.empty() && issued.certificate.empty()) {
      throw Error("its ExecCredential has neither a token nor a certificate");
    }
    issued.expires =
        parse_time(text_field(reply, {"status", "expirationTimestamp"})).value_or(issued.expires);
    return issued;
  } catch (const Error& error) {
    throw Error("no credentials from the exec plugin {}: {}", plugin.command, error.what());
  }
}

}  // namespace leasehold::kube
