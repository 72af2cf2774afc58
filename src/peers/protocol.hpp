#pragma once

#include "api/snapshot.hpp"
#include "election/settings.hpp"
#include "http/client.hpp"
#include "http/exchange.hpp"

// The two ends of POST /vouch, which is all that the peer listener serves.
namespace leasehold::peers {

// The holder's end. Nothing reaches the election before its proof has been checked.
void answer_peer(const http::ServerRequest& request, http::Exchange& exchange,
                 const election::Settings& settings, api::Election& election);

// A follower's end. Every failure becomes the reply's error.
election::PeerReplied call_holder(const election::PeerCall& call,
                                  const election::Settings& settings,
                                  std::optional<http::Client>& client);

}  // namespace leasehold::peers
