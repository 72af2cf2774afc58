#include "sidecar/peer_link.hpp"

#include "base/background.hpp"
#include "http/listen.hpp"
#include "peers/protocol.hpp"

namespace leasehold::sidecar {
namespace {

// Anyone on the network can reach this port, and must not take the CPU that renewals need.
constexpr Duration kRestAfterEachRound = 2ms;

}  // namespace

PeerLink::PeerLink(const http::Address& listen, const election::Settings& settings,
                   api::Election& election, Watchdog& watchdog)
    : settings_(settings),
      election_(election),
      watchdog_(watchdog),
      server_(
          http::listen_on(listen, 0), limits::kPeerConnections,
          [this](const http::ServerRequest& request, http::Exchange& exchange) {
            peers::answer_peer(request, exchange, settings_, election_);
          },
          watchdog) {}

void PeerLink::start() {
  server_.start(kRestAfterEachRound);
  run_in_background([this] { make_calls(); });
}

void PeerLink::call(election::PeerCall call) {
  {
    const std::scoped_lock lock{mutex_};
    next_ = std::move(call);
  }
  asked_.notify_one();
}

void PeerLink::make_calls() {
  std::optional<http::Client> client;
  while (true) {
    std::unique_lock lock{mutex_};
    asked_.wait(lock, [&] { return next_.has_value(); });
    const election::PeerCall call = *std::exchange(next_, std::nullopt);
    lock.unlock();
    const Watchdog::Task task{watchdog_, "a call to the holder", call.deadline};
    election_.submit(peers::call_holder(call, settings_, client));
  }
}

}  // namespace leasehold::sidecar
