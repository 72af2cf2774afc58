#include "sidecar/fence_keeper.hpp"

#include <thread>

#include "base/backoff.hpp"

namespace leasehold::sidecar {
namespace {

constexpr Duration kFenceCheckPeriod = 5s;
// A new holder notes itself, and a crowd of writes would only slow it.
constexpr Duration kHolderHeadStart = 100ms;
// The policy's cache is expected to lag behind a write.
constexpr Duration kFenceLag = 500ms;

}  // namespace

FenceKeeper::FenceKeeper(const kube::ObjectName& lease, kube::Watch::Timing timing,
                         kube::Credentials& credentials, api::Election& election, Log& log)
    : fence_(kube::fence_of(lease)),
      timing_(timing),
      connection_(credentials),
      election_(election),
      log_(log) {}

void FenceKeeper::run() {
  bool is_behind = false;
  while (true) {
    const bool has_changed = changed_.wait(BootClock::now() + kFenceCheckPeriod);
    if (has_changed) {
      std::this_thread::sleep_for(kHolderHeadStart);
      changed_.lower();
      is_behind = true;
    }
    const election::Token term = present_term();
    std::unique_lock lock{mutex_};
    const kube::FenceNote note = latest_;
    lock.unlock();
    if (term == 0) {
      if (is_behind) is_behind = !update_as_follower(note);
    } else if (!has_changed) {  // a new term has just been admitted
      check_as_leader({note.holder, term});
    }
  }
}

election::Token FenceKeeper::present_term() {
  return election_.submit(election::Tick{}).status().role.token;
}

void FenceKeeper::see(std::string_view holder, election::Version version) {
  const std::scoped_lock lock{mutex_};
  if (holder == latest_.holder && (latest_.version != 0 || version == 0)) return;
  latest_ = {std::string{holder}, version};
  changed_.raise();
}

void FenceKeeper::check_as_leader(const kube::FenceNote& note) {
  const Instant give_up_at = BootClock::now() + kFenceLag;
  for (Backoff backoff{10ms, kFenceLag};; std::this_thread::sleep_for(backoff.next())) {
    const auto still_leads = [&] { return present_term() == note.version; };
    if (!still_leads()) return;
    const Instant now = BootClock::now();
    const election::Replied reply =
        claim_fence(note, fence_, connection_, now + timing_.request_timeout, still_leads);
    // An API server that doesn't answer says nothing of the fence.
    if (reply.outcome == election::Outcome::unknown || reply.retry_after > 0s) return;
    if (reply.outcome == election::Outcome::done || now >= give_up_at) {
      election_.submit(election::FenceChecked{reply.error});
      return;
    }
  }
}

bool FenceKeeper::update_as_follower(const kube::FenceNote& note) {
  try {
    update_fence(note, fence_, connection_, BootClock::now() + timing_.request_timeout);
    return true;
  } catch (const kube::ApiError& refusal) {
    if (refusal.status == 409) {
      changed_.raise();  // another pod wrote first, most likely the same
    } else {
      log_.problem("cannot keep the admission fence", refusal.what());
    }
  } catch (const Error& error) {
    log_.problem("cannot keep the admission fence", error.what());
  }
  return false;
}

}  // namespace leasehold::sidecar
