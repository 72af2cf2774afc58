#include "api/routes.hpp"

#include "base/limits.hpp"

namespace leasehold::api {

AppApi::AppApi(Election& election, const StatusFormatter& formatter, int places)
    : room_(election, places),
      streams_(election, formatter, room_),
      grants_(election, formatter, room_),
      control_(election, formatter, room_, streams_),
      monitoring_(election, formatter, room_) {}

// A HEAD is never a grant, so it only reaches routes that look. /fence has none, since its status
// code alone would be taken for a yes.
std::vector<Route> AppApi::routes() {
  const auto status = std::bind_front(&MonitoringRoutes::get_status, &monitoring_);
  const auto health = std::bind_front(&MonitoringRoutes::get_health, &monitoring_);
  return {{"GET", "/fence", std::bind_front(&GrantRoutes::get_fence, &grants_)},
          {"GET", "/leader", std::bind_front(&AppApi::get_leader, this)},
          {"HEAD", "/leader", status},
          {"GET", "/", std::bind_front(&GrantRoutes::get_name, &grants_)},
          {"HEAD", "/", [](const auto&, http::Exchange& exchange) { exchange.respond({}); }},
          {"GET", "/sse", std::bind_front(&EventStreams::open, &streams_)},
          {"GET", "/stop", std::bind_front(&GrantRoutes::get_stop, &grants_)},
          {"POST", "/stop", std::bind_front(&ControlRoutes::post_stop, &control_)},
          {"POST", "/drain", std::bind_front(&ControlRoutes::post_drain, &control_)},
          {"POST", "/start", std::bind_front(&ControlRoutes::post_start, &control_)},
          {"GET", "/status", status},
          {"HEAD", "/status", status},
          {"GET", "/healthz", health},
          {"HEAD", "/healthz", health}};
}

void AppApi::get_leader(const http::ServerRequest& request, http::Exchange& exchange) {
  if (request.header("Accept").value_or("").find("text/event-stream") != std::string_view::npos) {
    streams_.open(request, exchange);
  } else {
    grants_.get_leader(request, exchange);
  }
}

OpsApi::OpsApi(Election& election, const StatusFormatter& formatter,
               std::function<std::string()> render_metrics)
    : room_(election, limits::kOpsWaiters),
      monitoring_(election, formatter, room_),
      render_metrics_(std::move(render_metrics)) {}

std::vector<Route> OpsApi::routes() {
  const auto status = std::bind_front(&MonitoringRoutes::get_status, &monitoring_);
  const auto health = std::bind_front(&MonitoringRoutes::get_health, &monitoring_);
  const auto metrics = std::bind_front(&OpsApi::get_metrics, this);
  return {{"GET", "/status", status},   {"HEAD", "/status", status},
          {"GET", "/healthz", health},  {"HEAD", "/healthz", health},
          {"GET", "/metrics", metrics}, {"HEAD", "/metrics", metrics}};
}

void OpsApi::get_metrics(const http::ServerRequest& request, http::Exchange& exchange) const {
  const Query none{request.query, {}};
  exchange.respond(
      {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = render_metrics_()});
}

}  // namespace leasehold::api
