#pragma once

#include <mutex>
#include <thread>

#include "base/fd.hpp"
#include "client/sidecar_client.hpp"

namespace leasehold::client {

// One candidacy: POST /start?attach=true&lifeline=true, and its heartbeats. The sidecar takes the
// destruction of this object, and nothing before it, as proof that the app has stopped.
class Candidacy {
 public:
  struct News {
    Reply status;            // empty before the first event and after a failure
    std::uint64_t told = 0;  // the last token
    std::string failure;
    bool failure_is_lasting = false;
  };

  explicit Candidacy(const Options& options);
  Candidacy(const Candidacy&) = delete;
  Candidacy& operator=(const Candidacy&) = delete;
  ~Candidacy();

  // news_fd is readable when there is news since the last call of latest.
  News latest();
  [[nodiscard]] int news_fd() const { return changed_.fd(); }
  [[nodiscard]] int lifeline();

  // Says that nothing runs, of any term in the news. False if the sidecar may not have heard.
  bool confirm_stop(const News& news);
  // Also leaves the election, and waits a moment for the release.
  void withdraw();

 private:
  bool stop(const News& news, Target target);
  void follow();
  void fail(const Error& error, bool lasting);
  void send_heartbeats();

  Flag closing_;
  Flag changed_;
  Duration heartbeat_;
  SidecarClient stream_;
  SidecarClient heartbeats_;
  SidecarClient requests_;

  std::mutex mutex_;
  News news_;
  Fd lifeline_;  // a duplicate, since an HTTP client closes its own on any error

  std::thread follower_;
  std::thread heart_;
};

}  // namespace leasehold::client
