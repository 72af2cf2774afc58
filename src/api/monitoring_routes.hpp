#pragma once

#include "api/query.hpp"
#include "api/status_formatter.hpp"
#include "api/waiting_room.hpp"

namespace leasehold::api {

// The routes that only look. None is a grant or a heartbeat.
class MonitoringRoutes {
 public:
  MonitoringRoutes(Election& election, const StatusFormatter& formatter, WaitingRoom& room)
      : election_(election), formatter_(formatter), room_(room) {}

  void get_status(const http::ServerRequest& request, http::Exchange& exchange);
  void get_health(const http::ServerRequest& request, http::Exchange& exchange);

 private:
  Election& election_;
  const StatusFormatter& formatter_;
  WaitingRoom& room_;
};

// The wait that the parameters `after` and `wait` ask for. Throws BadParameter.
Wait until_revised(const Query& query, const View& view);

}  // namespace leasehold::api
