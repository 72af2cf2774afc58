// Kubeconfigs, what their plugins print, and the state file. No plugin is run.

#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "kube/exec_plugin.hpp"
#include "kube/kubeconfig.hpp"
#include "sidecar/state_dir.hpp"
#include "target.hpp"

namespace leasehold::fuzz {
namespace {

constexpr const char* kPluginVersion = "client.authentication.k8s.io/v1";

constexpr const char* kYamlKubeconfig = R"(kind: Config
current-context: x
shared: &shared {namespace: !!str one, user: u}
contexts:
- name: x
  context: {<<: [*shared], cluster: c}
clusters:
- name: c
  cluster: {server: "https://h:6443/p", certificate-authority-data: eA==, proxy-url: socks5://p}
users:
- name: u
  user: {token: t, tokenFile: ../t, client-certificate: /c, client-key: k}
)";

constexpr const char* kJsonKubeconfig =
    R"({"apiVersion":"v1","current-context":"x","contexts":[{"name":"x","context":{"user":"u"}}],)"
    R"("clusters":[{"cluster":{"server":"https://h","insecure-skip-tls-verify":true,"extensions":)"
    R"([{"name":"client.authentication.k8s.io/exec","extension":{"a":1}}]}}],)"
    R"("users":[{"name":"u","user":{"as":"","exec":{"apiVersion":"client.authentication.k8s.io/v1",)"
    R"("command":"./p","args":["a"],"env":[{"name":"A","value":"b"}],"interactiveMode":"Never",)"
    R"("provideClusterInfo":true}}}]})";

void kubeconfig_sends_no_secret_in_the_clear(const std::string& input) {
  const std::string path = scratch_path("kubeconfig");
  std::filesystem::remove(path);  // ext4 would write a truncated file through to the disk
  std::ofstream{path} << input;
  const kube::Profile profile = kube::read_kubeconfigs({path}, "");
  require(is_one_line(profile.token.data) && is_one_line(profile.server.text()));
  require(profile.server.scheme == "https" || (profile.token == kube::Source{} && !profile.plugin));
}

void plugin_gives_a_usable_credential(const std::string& input) {
  const kube::IssuedCredential issued = kube::parse_exec_credential(input, kPluginVersion);
  require(is_one_line(issued.token));
  require(!issued.token.empty() || (!issued.certificate.empty() && !issued.key.empty()));
}

election::Settings restart_with(const std::string& directory) {
  election::Settings settings;
  accepted([&] { return sidecar::StateDir{directory, settings}; });
  return settings;
}

// The input follows the line's first two words, which tie it to this file and this boot.
void state_survives_a_second_restart(const std::string& input) {
  const std::string directory = scratch_path("state");
  const std::string path = directory + "/state";
  restart_with(directory);
  const std::string line = read_file(path);
  const std::string prefix = line.substr(0, line.find(' ', line.find(' ') + 1) + 1);
  std::fstream{path} << prefix << input << '\n';
  const election::Settings first = restart_with(directory);
  if (!first.resumed) throw Error("refused");
  const election::Settings second = restart_with(directory);
  require(second.resumed && second.suffix == first.suffix);
  require(second.memory.told_token == first.memory.told_token &&
          second.memory.withdrawn == first.memory.withdrawn &&
          second.memory.owners == first.memory.owners &&
          second.memory.longest_grant == first.memory.longest_grant &&
          second.memory.settled_at == std::max(first.memory.settled_at, Instant{}));
}

}  // namespace

std::vector<Target> file_targets() {
  return {
      {"kubeconfig", {kYamlKubeconfig, kJsonKubeconfig}, kubeconfig_sends_no_secret_in_the_clear},
      {"plugin-output",
       {fmt::format("apiVersion: {}\nstatus:\n  token: t\n", kPluginVersion),
        fmt::format(R"({{"apiVersion":"{}","status":{{"clientCertificateData":"c",)"
                    R"("clientKeyData":"k","expirationTimestamp":"2030-01-31T12:00:00Z"}}}})",
                    kPluginVersion)},
       plugin_gives_a_usable_credential},
      {"state-file", {"8123 1", "8123 0 15 99000 7 1 8 0 0"}, state_survives_a_second_restart},
  };
}

}  // namespace leasehold::fuzz
