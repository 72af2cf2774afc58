#include "api/telling.hpp"

#include "api/query.hpp"
#include "base/limits.hpp"

namespace leasehold::api {

election::Owner owner_of(const http::Incoming& request) {
  if (request.owner.size() > limits::kOwnerName) {
    throw BadParameter("{} must be at most {} bytes", http::kOwnerHeader, limits::kOwnerName);
  }
  return request.owner.empty() ? election::Owner::unnamed(request.user_agent)
                               : election::Owner::named(request.owner);
}

View tell(Election& election, View view, const election::Owner& owner, election::Via via) {
  while (view.status().leading()) {
    const election::Token token = view.status().role.token;
    view = election.submit(election::Telling{token, owner, via});
    if (view.status().role.token == token) break;
  }
  return view;
}

}  // namespace leasehold::api
