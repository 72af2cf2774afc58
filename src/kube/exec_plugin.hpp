#pragma once

#include "base/time.hpp"
#include "kube/profile.hpp"

namespace leasehold::kube {

struct IssuedCredential {
  std::string token;
  std::string certificate;
  std::string key;
  WallTime expires = WallTime::max();
};

// Reads the ExecCredential that a plugin printed, in JSON or YAML. Throws Error.
IssuedCredential parse_exec_credential(const std::string& output, const std::string& api_version);

// Runs a client.authentication.k8s.io plugin, without a shell. Throws Error.
IssuedCredential run_exec_plugin(const ExecPlugin& plugin, const std::string& authority);

}  // namespace leasehold::kube
