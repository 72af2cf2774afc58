#pragma once

#include <string>

#include "sidecar/config.hpp"

namespace leasehold::cli {

// The flags of `leasehold run`, as typed.
struct RunFlags {
  std::string lease;
  std::string namespace_name;
  bool assume_new = false;
  std::string identity;
  std::string kubeconfig;
  std::string context;
  std::string service_account_dir = kube::Origin{}.service_account_dir;
  std::string lease_duration = "20s";
  std::string renew_deadline = "15s";
  std::string retry_period = "2s";
  std::string campaign = "auto";
  std::string ha_mode = "active";
  std::string standby_delay = "30s";
  std::string priority;
  std::string take_over_after;
  bool prefer_newest_revision = false;
  std::string prefer_zone;
  std::string ride_out;
  std::string peer_listen;
  std::string peer_advertise;
  std::string node;
  std::string drain_timeout;
  std::string heartbeat;
  std::string unready_timeout;
  std::string pod;
  std::string app_container;
  std::string listen = "localhost:4040";
  std::string auth_file;
  std::string ops_listen;
  std::string state_dir;
  bool admission_fence = false;
  std::string leader_label;
  bool events = true;
  std::string log_format = "text";
  std::string log_level = "info";
};

// Each throws an Error that names the flag and the mend.
Duration duration_of(const char* flag, const std::string& text);
sidecar::Config check(const RunFlags& flags);

}  // namespace leasehold::cli
