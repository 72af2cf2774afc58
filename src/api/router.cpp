#include "api/router.hpp"

#include <openssl/crypto.h>

#include "api/query.hpp"
#include "api/waiting_room.hpp"

namespace leasehold::api {

void Router::operator()(const http::ServerRequest& request, http::Exchange& exchange) const {
  if (request.header("Origin")) {
    exchange.respond(http::problem(
        403, "origin_refused",
        "The request has an Origin header, so it may come from a web page, and is refused."));
    return;
  }
  if (!is_authorised(request.header("Authorization").value_or(""))) {
    auto refusal = http::problem(401, "unauthorized",
                                 "The secret is missing or wrong. Send the content of the "
                                 "sidecar's --auth-file as \"Authorization: Bearer SECRET\".");
    refusal.headers = {{"WWW-Authenticate", "Bearer"}};
    exchange.respond(refusal);
    return;
  }
  try {
    dispatch(request, exchange);
  } catch (const BadParameter& error) {
    exchange.respond(http::problem(400, "bad_parameter", error.what()));
  } catch (const TooManyWaiters& error) {
    exchange.respond(http::problem(503, "too_many_waiters", error.what()));
  }
}

void Router::dispatch(const http::ServerRequest& request, http::Exchange& exchange) const {
  std::string allowed;
  for (const Route& route : routes_) {
    if (route.path != request.path) continue;
    if (route.method == request.method) {
      route.handle(request, exchange);
      return;
    }
    if (!allowed.empty()) allowed += ", ";
    allowed += route.method;
  }
  if (allowed.empty()) {
    exchange.respond(http::problem(404, "not_found", "This listener serves nothing at that path."));
    return;
  }
  auto refusal =
      http::problem(405, "method_not_allowed", fmt::format("This path takes only {}.", allowed));
  refusal.headers = {{"Allow", allowed}};
  exchange.respond(refusal);
}

bool Router::is_authorised(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  return secret_.empty() ||
         (authorization.size() == kScheme.size() + secret_.size() &&
          http::equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme) &&
          CRYPTO_memcmp(&authorization[kScheme.size()], secret_.data(), secret_.size()) == 0);
}

}  // namespace leasehold::api
