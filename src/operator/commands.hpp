#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"

// The commands that run on an operator's machine, and talk only to the API server.
namespace leasehold::operating {

struct Options {
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
  bool all_namespaces = false;
  Duration request_timeout = 30s;
  bool json = false;
  bool watch = false;
  std::string lease;
  std::string to;
  std::string reason;
  Duration wait = 3s;  // for answers to a roll call
  Duration timeout = 2min;
  bool force = false;
  bool yes = false;
};

// The command declined, or the election did not do as it asked.
class Refusal : public Error {
 public:
  using Error::Error;
};

class Cluster;

// Each throws Refusal or Error.
void list(Cluster& cluster, const Options& options);
void describe(Cluster& cluster, const Options& options);
void handover(Cluster& cluster, const Options& options);
void pause(Cluster& cluster, const Options& options);
void resume(Cluster& cluster, const Options& options);
void release(Cluster& cluster, const Options& options);

// For shell completion. They write nothing to the cluster.
std::vector<std::string> election_names(Cluster& cluster, const Options& options);
std::vector<std::string> successor_names(Cluster& cluster, const Options& options);

}  // namespace leasehold::operating
