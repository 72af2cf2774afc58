#include "kube/kubeconfig.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace leasehold::kube {
namespace {

// A mapping in a kubeconfig. Its errors name the file and the field, never a value.
class Section {
 public:
  Section(const YAML::Node& node, std::string file, std::string place)
      : node_(node), file_(std::move(file)), place_(std::move(place)) {
    if (!node_.IsMap() && !node_.IsNull()) refuse("is not a mapping of fields");
    if (has("<<")) refuse("has a YAML merge key; rewrite it with kubectl config view --raw");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error("kubeconfig {}: {} {}", file_, place_, cause);
  }

  [[nodiscard]] bool has(const std::string& key) const {
    const YAML::Node value = get(key);
    return value.IsScalar() ? !value.Scalar().empty() : value.size() > 0;
  }

  [[nodiscard]] Section section(const std::string& key, std::string place) const {
    return {get(key), file_, std::move(place)};
  }

  [[nodiscard]] std::string text(const std::string& key) const {
    if (has(key) && !get(key).IsScalar()) refuse(fmt::format("needs plain text as its {}", key));
    return get(key).Scalar();
  }

  [[nodiscard]] bool flag(const std::string& key) const {
    bool value = false;
    if (has(key) && !YAML::convert<bool>::decode(get(key), value)) {
      refuse(fmt::format("needs true or false as its {}", key));
    }
    return value;
  }

  [[nodiscard]] YAML::Node list(const std::string& key) const {
    if (has(key) && !get(key).IsSequence()) refuse(fmt::format("needs a list as its {}", key));
    return get(key);
  }

  [[nodiscard]] std::vector<Section> sections(const std::string& key) const {
    std::vector<Section> found;
    for (const auto& entry : list(key)) found.emplace_back(entry, file_, "an entry of " + key);
    return found;
  }

  [[nodiscard]] std::string path(const std::string& key) const {
    std::string given = text(key);
    if (given.empty() || given.starts_with('/')) return given;
    return file_.substr(0, file_.rfind('/') + 1) + given;
  }

  [[nodiscard]] Source source(const std::string& key) const {
    const auto data = base64_decode(text(key + "-data"));
    if (!data) refuse(fmt::format("has a {}-data that is not base64", key));
    return data->empty() ? Source{.path = path(key)} : Source{.data = *data};
  }

  [[nodiscard]] http::Url url(const std::string& key) const {
    const std::string given = text(key);
    if (given.empty()) refuse("has no " + key);
    try {
      if (given.starts_with("unix:")) throw Error("the URL must name a host");
      return http::parse_url(given);
    } catch (const Error& error) {
      refuse(fmt::format("has a bad {}: {}", key, error.what()));
    }
  }

 private:
  [[nodiscard]] YAML::Node get(const std::string& key) const {
    return node_.IsMap() && node_[key] ? node_[key] : YAML::Node{};
  }

  YAML::Node node_;
  std::string file_;
  std::string place_;
};

YAML::Node read_yaml(const std::string& path) {
  try {
    return YAML::Load(read_file(path));
  } catch (const Error& error) {
    throw Error("kubeconfig: {}; check --kubeconfig", error.what());
  } catch (const YAML::Exception& error) {
    throw Error("kubeconfig {} is not YAML or JSON: line {}: {}", path, error.mark.line + 1,
                error.msg);
  }
}

Section find_named(const std::vector<Section>& files, const std::string& kind,
                   const std::string& name) {
  std::vector<std::string> others;
  for (const Section& file : files) {
    for (const Section& entry : file.sections(kind + "s")) {
      if (entry.text("name") == name) return entry.section(kind, kind + " " + quote(name));
      others.push_back(quote(entry.text("name")));
    }
  }
  files.front().refuse(fmt::format("has no {} named {}; add it or name one of [{}]", kind,
                                   quote(name), excerpt(fmt::to_string(fmt::join(others, ", ")))));
}

void read_cluster(const Section& cluster, Profile& profile) {
  profile.server = cluster.url("server");
  if (!profile.server.scheme.starts_with("http")) cluster.refuse("needs an https:// server");
  profile.server_name = cluster.text("tls-server-name");
  if (!cluster.text("proxy-url").empty()) profile.proxy = cluster.url("proxy-url");
  profile.authority = cluster.source("certificate-authority");
  profile.skip_verification = cluster.flag("insecure-skip-tls-verify");
  if (profile.skip_verification && profile.authority != Source{}) {
    cluster.refuse("has a certificate authority; remove insecure-skip-tls-verify");
  }
}

ExecPlugin read_plugin(const Section& exec) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = exec.text("command"),
                    .wants_cluster = exec.flag("provideClusterInfo"),
                    .install_hint = exec.text("installHint")};
  if (plugin.command.empty()) exec.refuse("has no command");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec.path("command");
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec.refuse("needs the apiVersion client.authentication.k8s.io/v1 or v1beta1");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.refuse("needs a terminal, which a sidecar lacks; set interactiveMode: Never");
  }
  for (const auto& argument : exec.list("args")) plugin.arguments.push_back(argument.Scalar());
  for (const Section& variable : exec.sections("env")) {
    plugin.variables.push_back(variable.text("name") + "=" + variable.text("value"));
  }
  return plugin;
}

void read_user(const Section& user, Profile& profile) {
  for (const char* unsupported : {"auth-provider", "username", "as", "as-groups", "as-uid"}) {
    if (user.has(unsupported)) {
      user.refuse(fmt::format(
          "uses {}, which is not supported; use a token, a client certificate or an exec plugin",
          quote(unsupported)));
    }
  }
  profile.certificate = user.source("client-certificate");
  profile.key = user.source("client-key");
  if ((profile.certificate == Source{}) != (profile.key == Source{})) {
    user.refuse("needs both a client-certificate and a client-key");
  }
  profile.token = {.data = std::string{trim(user.text("token"))}, .path = user.path("tokenFile")};
  if (!is_one_line(profile.token.data)) user.refuse("needs its token on a single line");
  // As in client-go, a plugin is for when nothing else is given.
  if (user.has("exec") && profile.token == Source{} && profile.certificate == Source{})
    profile.plugin = read_plugin(user.section("exec", "the exec plugin"));
}

}  // namespace

Profile read_kubeconfigs(const std::vector<std::string>& paths, std::string context) {
  std::vector<Section> files;
  for (const std::string& path : paths) {
    files.emplace_back(read_yaml(path), path, "the file");
    if (context.empty()) context = files.back().text("current-context");
  }
  if (context.empty()) files.front().refuse("has no current-context; set one or pass --context");

  const Section chosen = find_named(files, "context", context);
  Profile profile;
  profile.context = context;
  if (!chosen.text("namespace").empty()) profile.default_namespace = chosen.text("namespace");
  read_cluster(find_named(files, "cluster", chosen.text("cluster")), profile);
  // Like kubectl, send no credentials in the clear.
  if (!chosen.text("user").empty() && profile.server.scheme == "https") {
    read_user(find_named(files, "user", chosen.text("user")), profile);
  }
  return profile;
}

}  // namespace leasehold::kube
