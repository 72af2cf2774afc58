#include "kube/profile.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/files.hpp"
#include "kube/kubeconfig.hpp"

namespace leasehold::kube {
namespace {

Profile in_cluster_profile(const std::string& directory) {
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  const std::string port = environment("KUBERNETES_SERVICE_PORT");
  Profile profile{.server = {.scheme = "https"},
                  .authority = {.path = directory + "/ca.crt"},
                  .token = {.path = directory + "/token"}};
  const bool needs_brackets = host.find(':') != std::string::npos && !host.starts_with('[');
  profile.server.address = blaming("KUBERNETES_SERVICE_HOST and _PORT", [&] {
    return http::parse_address(
        (needs_brackets ? "[" + host + "]" : host) + (port.empty() ? "" : ":" + port), 443);
  });
  if (!file_exists(profile.token.path)) {
    throw Error(
        "there is no service account token at {}; set automountServiceAccountToken: true on the "
        "Pod, or pass --kubeconfig",
        profile.token.path);
  }
  if (const std::string path = directory + "/namespace"; file_exists(path)) {
    profile.default_namespace = read_word(path);
  }
  return profile;
}

std::string usual_kubeconfig() { return environment("HOME") + "/.kube/config"; }

}  // namespace

void Origin::choose_as_kubectl(const std::string& kubeconfig) {
  const bool is_chosen = !kubeconfig.empty() || !environment("KUBECONFIG").empty();
  choose(is_chosen || !file_exists(usual_kubeconfig()) ? kubeconfig : usual_kubeconfig());
}

void Origin::choose(const std::string& kubeconfig) {
  const std::string listed = environment("KUBECONFIG");
  const std::string usual = usual_kubeconfig();
  if (!kubeconfig.empty()) {
    kubeconfigs = {kubeconfig};
  } else if (!listed.empty()) {
    for (const auto part : std::views::split(listed, ':')) {
      std::string path{part.begin(), part.end()};
      if (file_exists(path)) kubeconfigs.push_back(std::move(path));
    }
    if (kubeconfigs.empty()) {
      throw Error("no file in KUBECONFIG={} exists; correct it or pass --kubeconfig", listed);
    }
  } else if (!running_in_cluster()) {
    if (!file_exists(usual)) {
      throw Error(
          "found no cluster to use: this is not a pod, and {} does not exist; pass --kubeconfig or "
          "set KUBECONFIG",
          usual);
    }
    kubeconfigs = {usual};
  }
  if (kubeconfigs.empty() && !context.empty()) {
    throw Error(
        "--context chooses a context in a kubeconfig, but none is in use; add --kubeconfig");
  }
}

Profile Origin::load() const {
  return kubeconfigs.empty() ? in_cluster_profile(service_account_dir)
                             : read_kubeconfigs(kubeconfigs, context);
}

bool running_in_cluster() { return !environment("KUBERNETES_SERVICE_HOST").empty(); }

}  // namespace leasehold::kube
