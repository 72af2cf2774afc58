#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "http/client.hpp"
#include "kube/exec_plugin.hpp"
#include "kube/profile.hpp"

namespace leasehold::kube {

// What a request needs, kept current as files rotate. A new file that is unusable leaves the last
// good one in force. Shared between threads; lives until the process exits.
class Credentials {
 public:
  using Warn = std::function<void(const std::string& cause)>;
  // Throws Error if anything is unusable from the start.
  Credentials(Origin origin, Warn warn);

  struct Access {
    http::Endpoint endpoint;
    std::string token;
  };
  // Throws Error if an exec plugin fails, or has given nothing by the deadline.
  Access current(Instant deadline);
  // The server refused them.
  void reject();
  [[nodiscard]] Profile profile();

 private:
  void reload();
  void adopt(IssuedCredential issued);

  void refresh_in_background();
  void load_tls();
  void load_token();
  std::string read_token_file();

  Origin origin_;
  const Warn warn_;
  std::mutex mutex_;
  std::string stamps_;  // taken before the files are read, so that no change is missed
  Profile profile_;
  std::string token_file_read_;  // the path that last gave a token
  std::optional<IssuedCredential> issued_;
  WallTime refresh_at_ = WallTime::max();
  bool refreshing_ = false;
  std::condition_variable refreshed_;
  std::string plugin_error_;
  http::TlsFiles tls_files_;
  Access access_;
};

}  // namespace leasehold::kube
