#pragma once

#include "api/snapshot.hpp"
#include "http/server_request.hpp"

namespace leasehold::api {

// Who sent the request. Throws BadParameter.
election::Owner owner_of(const http::ServerRequest& request);

// No answer says "leader" before the election has noted who may act on it. Otherwise the Lease
// could be released, as unused, under a grant. Returns the view to answer from, which is `refused`
// if the pod leads and yet must not say so.
View tell(Election& election, View view, const election::Owner& owner, election::Via via);

}  // namespace leasehold::api
