#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/exchange.hpp"

namespace leasehold::api {

struct Route {
  std::string_view method;
  std::string_view path;
  http::Handler handle;
};

// Lets a request in or refuses it, and hands it to its route.
class Router {
 public:
  // With a secret, every request must carry it.
  explicit Router(std::vector<Route> routes, std::string secret = "")
      : routes_(std::move(routes)), secret_(std::move(secret)) {}

  void operator()(const http::ServerRequest& request, http::Exchange& exchange) const;

 private:
  [[nodiscard]] bool is_authorised(std::string_view authorization) const;
  void dispatch(const http::ServerRequest& request, http::Exchange& exchange) const;

  std::vector<Route> routes_;
  std::string secret_;
};

}  // namespace leasehold::api
