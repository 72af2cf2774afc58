#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "http/url.hpp"

namespace leasehold::kube {

// A credential, given in place or as a file that may change.
struct Source {
  std::string data;
  std::string path;

  bool operator==(const Source&) const = default;
};

struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> variables;
  std::string cluster_info;  // as JSON; empty unless the plugin asks for it
  std::string install_hint;

  bool operator==(const ExecPlugin&) const = default;
};

// How to reach one API server.
struct Profile {
  http::Url server;
  std::string server_name;
  std::optional<http::Url> proxy;
  bool skip_verification = false;
  Source authority;
  Source certificate;
  Source key;
  Source token;  // if both are given, the data serves until the file can be read
  std::optional<ExecPlugin> plugin;
  std::string context;
  std::string default_namespace = "default";

  bool operator==(const Profile&) const = default;
};

// Where a Profile comes from.
struct Origin {
  std::vector<std::string> kubeconfigs;  // merged as kubectl does; none inside a cluster
  std::string context;
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";

  // The given file, else $KUBECONFIG, else this cluster, else ~/.kube/config. Throws Error.
  void choose(const std::string& kubeconfig);
  // The same, except that ~/.kube/config goes before this cluster.
  void choose_as_kubectl(const std::string& kubeconfig);
  // Throws an Error that names the cause and the mend.
  [[nodiscard]] Profile load() const;
};

bool running_in_cluster();

}  // namespace leasehold::kube
