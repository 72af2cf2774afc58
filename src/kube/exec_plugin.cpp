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
#include "kube/yaml.hpp"

namespace leasehold::kube {
namespace {

std::vector<std::string> plugin_environment(const ExecPlugin& plugin,
                                            const std::string& authority) {
  Json info{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (!plugin.cluster_info.empty()) {
    Json& cluster = info["spec"]["cluster"] = parse_json(plugin.cluster_info);
    if (!authority.empty()) cluster["certificate-authority-data"] = base64_encode(authority);
  }
  auto by_name = plugin.variables;
  by_name["KUBERNETES_EXEC_INFO"] = to_text(info);
  std::vector<std::string> variables;
  variables.reserve(by_name.size());
  for (const auto& [name, value] : by_name) variables.push_back(fmt::format("{}={}", name, value));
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
    throw Error("cannot run it: {}. {}", errno_text(failure),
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

IssuedCredential parse_exec_credential(const std::string& output, const std::string& api_version) {
  const Json reply = blaming("its output", [&] {
    return trim(output).starts_with('{') ? parse_json(output) : parse_yaml(output);
  });
  if (!reply.is_object() || text_field(reply, {"apiVersion"}) != api_version) {
    throw Error("its output is not an ExecCredential with the kubeconfig's apiVersion, {}",
                api_version);
  }
  IssuedCredential issued;
  issued.token = text_field(reply, {"status", "token"});
  issued.certificate = text_field(reply, {"status", "clientCertificateData"});
  issued.key = text_field(reply, {"status", "clientKeyData"});
  if (issued.certificate.empty() != issued.key.empty()) {
    throw Error(
        "its ExecCredential needs both clientCertificateData and clientKeyData, or neither");
  }
  if (issued.token.empty() && issued.certificate.empty()) {
    throw Error("its ExecCredential has neither a token nor a certificate");
  }
  if (!is_one_line(issued.token)) throw Error("its token is not a single line");
  if (const std::string expiry = text_field(reply, {"status", "expirationTimestamp"});
      !expiry.empty()) {
    const auto time = parse_time(expiry);
    if (!time) throw Error("its expirationTimestamp is not a time like 2030-01-31T12:00:00Z");
    issued.expires = *time;
  }
  return issued;
}

IssuedCredential run_exec_plugin(const ExecPlugin& plugin, const std::string& authority) {
  try {
    return parse_exec_credential(collect_output(plugin, plugin_environment(plugin, authority)),
                                 plugin.api_version);
  } catch (const Error& error) {
    throw Error("no credentials from the exec plugin {}: {}", plugin.command, error.what());
  }
}

}  // namespace leasehold::kube
