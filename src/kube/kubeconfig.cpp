#include "kube/kubeconfig.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "http/proxy.hpp"
#include "kube/yaml.hpp"

namespace leasehold::kube {
namespace {

// A mapping in a kubeconfig. Its errors name the file and the field, never a value.
class Section {
 public:
  Section(Json fields, std::string file, std::string place)
      : fields_(std::move(fields)), file_(std::move(file)), place_(std::move(place)) {
    if (!fields_.is_object() && !fields_.is_null()) refuse("is not a mapping of fields");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error("kubeconfig {}: {} {}", file_, place_, cause);
  }

  [[nodiscard]] const Json& get(const std::string& key) const { return field(fields_, {key}); }

  [[nodiscard]] bool has(const std::string& key) const {
    return !get(key).empty() && get(key) != Json("");
  }

  [[nodiscard]] Section section(const std::string& key, std::string place) const {
    return {get(key), file_, std::move(place)};
  }

  [[nodiscard]] std::string text(const std::string& key) const { return as_text(get(key), key); }

  [[nodiscard]] bool flag(const std::string& key) const {
    if (!get(key).is_null() && !get(key).is_boolean()) {
      refuse(fmt::format("needs true or false, without quotes, as its {}", key));
    }
    return get(key) == true;
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> found;
    for (const Json& entry : list(key)) found.push_back(as_text(entry, key));
    return found;
  }

  [[nodiscard]] std::vector<Section> sections(const std::string& key) const {
    std::vector<Section> found;
    for (const Json& entry : list(key)) found.emplace_back(entry, file_, "an entry of " + key);
    return found;
  }

  // As in kubectl, ".." is resolved in the text, before any symbolic link is followed. A
  // relative result starts with "./", so that a command is not looked up on the PATH.
  [[nodiscard]] std::string path(const std::string& key) const {
    std::string given = text(key);
    if (given.empty() || given.starts_with('/')) return given;
    return "." / (std::filesystem::path{file_}.parent_path() / given).lexically_normal();
  }

  [[nodiscard]] Source source(const std::string& key) const {
    const auto data = base64_decode(text(key + "-data"));
    if (!data) refuse(fmt::format("has a {}-data that is not base64", key));
    if (!data->empty() && has(key))
      refuse(fmt::format("has both {0} and {0}-data; remove one", key));
    return {.data = *data, .path = path(key)};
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
  [[nodiscard]] std::string as_text(const Json& value, const std::string& key) const {
    if (value.is_null()) return "";
    if (!value.is_string()) {
      refuse(fmt::format("needs text as its {}; put a number, a yes or a no in quotes", key));
    }
    return value.get<std::string>();
  }

  [[nodiscard]] const Json& list(const std::string& key) const {
    if (!get(key).is_null() && !get(key).is_array()) refuse("needs a list as its " + key);
    return get(key);
  }

  Json fields_;
  std::string file_;
  std::string place_;
};

Section read_kubeconfig_file(const std::string& path) {
  const std::string text = blaming("kubeconfig", [&] { return read_file(path); });
  Section file{blaming("kubeconfig " + path, [&] { return parse_yaml(text); }), path, "the file"};
  if ((file.has("kind") && file.text("kind") != "Config") ||
      (file.has("apiVersion") && file.text("apiVersion") != "v1")) {
    file.refuse("is not a kubeconfig, which has kind: Config and apiVersion: v1");
  }
  return file;
}

// The clusters, the users or the contexts of all the files. The first file to define a name wins.
class NamedSections {
 public:
  NamedSections(const std::vector<Section>& files, std::string kind)
      : first_file_(files.front()), kind_(std::move(kind)) {
    for (const Section& file : files) {
      std::map<std::string, Section> own;
      for (const Section& entry : file.sections(kind_ + "s")) {
        const std::string name = entry.text("name");
        const std::string place = fmt::format("{} {}", kind_, quote(excerpt(name)));
        if (!own.emplace(name, entry.section(kind_, place)).second) {
          file.refuse(fmt::format("defines the {} twice; remove or rename one", place));
        }
      }
      by_name_.merge(own);
    }
  }

  [[nodiscard]] bool contains(const std::string& name) const { return by_name_.contains(name); }

  [[nodiscard]] const Section& at(const std::string& name) const {
    if (contains(name)) return by_name_.at(name);
    const auto others = by_name_ | std::views::keys | std::views::transform(quote);
    first_file_.refuse(fmt::format("has no {} named {}; add it or name one of [{}]", kind_,
                                   quote(excerpt(name)),
                                   excerpt(fmt::to_string(fmt::join(others, ", ")))));
  }

 private:
  const Section& first_file_;
  std::string kind_;
  std::map<std::string, Section> by_name_;
};

void read_cluster(const Section& cluster, Profile& profile) {
  profile.server = cluster.url("server");
  if (!profile.server.scheme.starts_with("http")) cluster.refuse("needs an https:// server");
  // kubectl would send these in place of the user's token.
  if (!profile.server.user.empty() || !profile.server.password.empty()) {
    cluster.refuse("has a user name or password in its server URL, which is not supported");
  }
  profile.server_name = cluster.text("tls-server-name");
  profile.proxy = cluster.has("proxy-url") ? cluster.url("proxy-url")
                                           : http::proxy_from_environment(profile.server);
  profile.authority = cluster.source("certificate-authority");
  profile.skip_verification = cluster.flag("insecure-skip-tls-verify");
  if (profile.skip_verification && profile.authority != Source{}) {
    cluster.refuse("has a certificate authority; remove insecure-skip-tls-verify");
  }
}

std::string describe_to_plugin(const Section& cluster) {
  Json described = Json::object();
  for (const char* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (cluster.has(key)) described[key] = cluster.get(key);
  }
  for (const Section& extension : cluster.sections("extensions")) {
    if (extension.text("name") == "client.authentication.k8s.io/exec") {
      described["config"] = extension.get("extension");
    }
  }
  return to_text(described);
}

ExecPlugin read_plugin(const Section& exec, const Section& cluster) {
  ExecPlugin plugin;
  plugin.api_version = exec.text("apiVersion");
  plugin.command = exec.text("command");
  plugin.arguments = exec.texts("args");
  plugin.install_hint = exec.text("installHint");
  if (plugin.command.empty()) exec.refuse("has no command");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec.path("command");
  const bool is_beta = plugin.api_version == "client.authentication.k8s.io/v1beta1";
  if (!is_beta && plugin.api_version != "client.authentication.k8s.io/v1") {
    exec.refuse("needs the apiVersion client.authentication.k8s.io/v1 or v1beta1");
  }
  const std::string mode = exec.text("interactiveMode");
  if (mode != "Never" && mode != "IfAvailable" && (!is_beta || !mode.empty())) {
    exec.refuse("needs interactiveMode: Never or IfAvailable, since a sidecar has no terminal");
  }
  for (const Section& variable : exec.sections("env")) {
    if (!variable.has("name")) variable.refuse("has no name");
    plugin.variables[variable.text("name")] = variable.text("value");
  }
  if (exec.flag("provideClusterInfo")) plugin.cluster_info = describe_to_plugin(cluster);
  return plugin;
}

void refuse_unsupported(const Section& user, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (!user.has(key)) continue;
    user.refuse(fmt::format(
        "uses {}, which is not supported; give the account's own token, client certificate or "
        "exec plugin",
        quote(key)));
  }
}

void read_user(const Section& user, const Section& cluster, Profile& profile) {
  refuse_unsupported(user, {"as", "as-groups", "as-uid", "as-user-extra"});
  // Like kubectl, send no credentials in the clear.
  if (profile.server.scheme != "https") return;
  refuse_unsupported(user, {"auth-provider", "username", "password"});
  profile.certificate = user.source("client-certificate");
  profile.key = user.source("client-key");
  if ((profile.certificate == Source{}) != (profile.key == Source{})) {
    user.refuse("needs both a client-certificate and a client-key");
  }
  profile.token.data = trim(user.text("token"));
  profile.token.path = user.path("tokenFile");
  if (!is_one_line(profile.token.data)) user.refuse("needs its token on a single line");
  // As in client-go, a plugin is for when nothing else is given.
  if (user.has("exec") && profile.token == Source{} && profile.certificate == Source{}) {
    profile.plugin = read_plugin(user.section("exec", "the exec plugin"), cluster);
  }
}

}  // namespace

Profile read_kubeconfigs(const std::vector<std::string>& paths, std::string context) {
  std::vector<Section> files;
  for (const std::string& path : paths) {
    files.push_back(read_kubeconfig_file(path));
    if (context.empty()) context = files.back().text("current-context");
  }
  const NamedSections clusters{files, "cluster"};
  const NamedSections users{files, "user"};
  const NamedSections contexts{files, "context"};
  if (context.empty()) files.front().refuse("has no current-context; set one or pass --context");

  const Section& chosen = contexts.at(context);
  Profile profile;
  profile.context = context;
  if (chosen.has("namespace")) profile.default_namespace = chosen.text("namespace");
  const Section& cluster = clusters.at(chosen.text("cluster"));
  read_cluster(cluster, profile);
  const std::string user = chosen.text("user");
  if (users.contains(user) || (!user.empty() && profile.server.scheme == "https")) {
    read_user(users.at(user), cluster, profile);
  }
  return profile;
}

}  // namespace leasehold::kube
