#include "api/monitoring_routes.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace leasehold::api {

Wait until_revised(const Query& query, const View& view) {
  constexpr Duration kDefaultPoll = 30s;
  const auto after = query.text("after");
  return {.deadline = view.now + query.wait(after ? kDefaultPoll : 0s),
          .is_over = [known = after.value_or(view.snapshot->revision)](const View& latest) {
            return latest.snapshot->revision != known;
          }};
}

void MonitoringRoutes::get_status(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"after", "wait"}};
  const View first = election_.submit(election::Tick{});
  room_.long_poll(
      exchange, first, until_revised(query, first), std::nullopt,
      [this, &exchange, arrived = first.now](const View& last) {
        exchange.respond({.body = formatter_.status_json(last, arrived, Reader::person)});
      });
}

void MonitoringRoutes::get_health(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query none{request.query, {}};
  election_.submit(election::Tick{});
  exchange.respond({.body = to_text(OrderedJson{{"ok", true}})});
}

}  // namespace leasehold::api
