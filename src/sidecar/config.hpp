#pragma once

#include <optional>
#include <string>

#include "election/settings.hpp"
#include "http/url.hpp"
#include "kube/pod.hpp"
#include "kube/profile.hpp"
#include "sidecar/log.hpp"

namespace leasehold::sidecar {

// The flags of `leasehold run`, checked.
struct Config {
  election::Settings election;
  kube::ObjectName lease{.resource = &kube::kLeases};  // without a namespace, the credentials'
  kube::Origin origin;
  std::optional<kube::OwnPod> pod;
  http::Address listen;
  std::optional<http::Address> ops_listen;
  std::optional<http::Address> peer_listen;  // with --ride-out
  std::string auth_file;
  std::string state_dir;
  bool events = true;
  Log::Options log;
};

}  // namespace leasehold::sidecar
