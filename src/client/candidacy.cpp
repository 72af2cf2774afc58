#include "client/candidacy.hpp"

#include <fcntl.h>
#include <sys/socket.h>

namespace leasehold::client {
namespace {

constexpr Duration kDefaultHeartbeat = 15s;
constexpr int kBeatsInAPromise = 2;

}  // namespace

Candidacy::Candidacy(const Options& options)
    : heartbeat_(options.heartbeat.value_or(kDefaultHeartbeat)),
      stream_(options, &closing_),
      heartbeats_(options, &closing_),
      requests_(options),
      follower_([this] { follow(); }),
      heart_([this] { send_heartbeats(); }) {}

Candidacy::~Candidacy() {
  closing_.raise();
  follower_.join();
  heart_.join();
  if (lifeline_) shutdown(lifeline_.get(), SHUT_RDWR);  // for the copies in other processes too
}

Candidacy::News Candidacy::latest() {
  const std::scoped_lock lock{mutex_};
  changed_.lower();
  return news_;
}

int Candidacy::lifeline() {
  const std::scoped_lock lock{mutex_};
  return lifeline_.get();
}

bool Candidacy::confirm_stop(const News& news) {
  return stop(news, Target{"/stop"}.with("rejoin", "true").waiting(0s));
}

void Candidacy::withdraw() { stop(latest(), Target{"/stop"}.with("rejoin", "false")); }

bool Candidacy::stop(const News& news, Target target) {
  if (news.status.state.empty()) return false;  // the stop may be another app's to confirm
  try {
    // With the token, a request that arrives late can't end a later term.
    requests_.post(target.with("token", news.told));
    return true;
  } catch (const Error&) {
    return false;  // closing the lifeline says the same
  }
}

void Candidacy::follow() {
  Target attach{"/start"};
  attach.with("attach", "true").with("lifeline", "true").with("heartbeat", heartbeat_);
  try {
    stream_.stream(attach, [this](Reply status) {
      const std::scoped_lock lock{mutex_};
      if (!lifeline_) lifeline_ = Fd{fcntl(stream_.socket(), F_DUPFD_CLOEXEC, 0)};
      if (!lifeline_) throw Error("cannot keep the connection open: {}", errno_text());
      if (status.leader) news_.told = status.token;
      news_.status = std::move(status);
      changed_.raise();
    });
    throw Error("the sidecar ended the attachment");
  } catch (const SidecarError& refusal) {
    fail(refusal, refusal.is_lasting());
  } catch (const Error& error) {
    fail(error, false);
  }
}

void Candidacy::fail(const Error& error, bool lasting) {
  const std::scoped_lock lock{mutex_};
  news_ = {.failure = error.what(), .failure_is_lasting = lasting};
  changed_.raise();
}

void Candidacy::send_heartbeats() {
  while (!closing_.wait(BootClock::now() + heartbeat_ / kBeatsInAPromise)) {
    try {
      if (lifeline() >= 0) heartbeats_.get(Target{"/leader"});
    } catch (const Error&) {
      continue;  // the stream reports what comes of it
    }
  }
}

}  // namespace leasehold::client
