#include "api/telling.hpp"

#include "api/query.hpp"
#include "base/limits.hpp"
#include "http/url.hpp"

namespace leasehold::api {

election::Owner owner_of(const http::ServerRequest& request) {
  const std::string_view name = request.header(http::kOwnerHeader).value_or("");
  if (name.size() > limits::kOwnerName) {
    throw BadParameter("The header {} may have at most {} bytes.", http::kOwnerHeader,
                       limits::kOwnerName);
  }
  return name.empty() ? election::Owner::unnamed(request.header("User-Agent").value_or(""))
                      : election::Owner::named(name);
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
