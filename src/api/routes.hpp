#pragma once

#include "api/control_routes.hpp"
#include "api/grant_routes.hpp"
#include "api/monitoring_routes.hpp"
#include "api/router.hpp"

// Which routes each listener has. Both types must outlive the server that their routes go to.
namespace leasehold::api {

// For the app.
class AppApi {
 public:
  AppApi(Election& election, const StatusFormatter& formatter, int places);
  std::vector<Route> routes();

  // Any thread may call these.
  [[nodiscard]] int waiting() const { return room_.taken(); }
  [[nodiscard]] std::uint64_t fence_answers(std::size_t verdict) const {
    return grants_.fence_answers(verdict);
  }

 private:
  void get_leader(const http::ServerRequest& request, http::Exchange& exchange);

  WaitingRoom room_;
  EventStreams streams_;
  GrantRoutes grants_;
  ControlRoutes control_;
  MonitoringRoutes monitoring_;
};

// For the network: read-only, and never a grant.
class OpsApi {
 public:
  OpsApi(Election& election, const StatusFormatter& formatter,
         std::function<std::string()> render_metrics);
  std::vector<Route> routes();

 private:
  void get_metrics(const http::ServerRequest& request, http::Exchange& exchange) const;

  WaitingRoom room_;
  MonitoringRoutes monitoring_;
  std::function<std::string()> render_metrics_;
};

}  // namespace leasehold::api
