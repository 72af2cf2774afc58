#include "api/control_routes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/query.hpp"
#include "api/telling.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"

namespace leasehold::api {
namespace {

constexpr Duration kDefaultReleaseWait = 1s;

}  // namespace

void ControlRoutes::post_start(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"attach", "lifeline", "heartbeat"}};
  const election::Start start{.heartbeat = query.duration("heartbeat", limits::kLongestSetting),
                              .attach = query.flag("attach").value_or(false),
                              .owner = owner_of(request)};
  const bool lifeline = query.flag("lifeline").value_or(false);
  if (lifeline && !start.attach) {
    throw BadParameter("Only an attachment can be a lifeline, so lifeline=true needs attach=true.");
  }
  if (start.attach) {
    streams_.attach(exchange, start, lifeline);
  } else {
    answer_status(exchange, election_.submit(start), start.owner);
  }
}

void ControlRoutes::post_drain(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"token"}};
  const election::Owner owner = owner_of(request);
  answer_status(exchange, election_.submit(election::Stopping{query.number("token")}), owner);
}

void ControlRoutes::post_stop(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"rejoin", "token", "wait"}};
  const Duration longest_wait = query.wait(kDefaultReleaseWait);
  const election::Owner owner = owner_of(request);
  const View view =
      election_.submit(election::Stop{query.flag("rejoin"), query.number("token"), owner});
  if (view.refused) {
    exchange.respond(http::problem(409, "stale_token",
                                   "The app has been told of a later term. Stop that term's work "
                                   "too, and then send its token."));
    return;
  }
  const Wait release{.deadline = view.now + longest_wait,
                     .is_over = [ours = view.status().stops_asked](const View& latest) {
                       return latest.status().stops_done >= ours;
                     }};
  // A stop that withdraws ends the attachment's stream before it answers.
  std::weak_ptr<const void> ending;
  if (view.status().attachment == 0) ending = streams_.latest_attachment();
  room_.await(exchange, view,
              {.deadline = view.now + kDefaultReleaseWait,
               .is_over = [ending](const View&) { return ending.expired(); },
               .ends_on_hang_up = false},
              [this, &exchange, release, arrived = view.now, owner](const View& latest) {
                await_release(exchange, latest, release, arrived, owner);
              });
}

void ControlRoutes::answer_status(http::Exchange& exchange, const View& view,
                                  const election::Owner& owner) {
  const View told = tell(election_, view, owner, election::Via::request);
  exchange.respond({.body = formatter_.status_json(told, view.now)});
}

// A stop must work in a full waiting room, so only a wait beyond the usual one takes a place there.
void ControlRoutes::await_release(http::Exchange& exchange, const View& view, const Wait& release,
                                  Instant arrived, const election::Owner& owner) {
  const auto answer = [&exchange, is_released = release.is_over](const View& last) {
    const bool released = is_released(last);
    exchange.respond(
        {.status = released ? 200 : 202, .body = to_text(OrderedJson{{"released", released}})});
  };
  room_.await(exchange, view,
              {.deadline = std::min(release.deadline, arrived + kDefaultReleaseWait),
               .is_over = release.is_over,
               .ends_on_hang_up = false},
              [this, &exchange, release, owner, answer](const View& latest) {
                if (room_.is_full()) {
                  answer(latest);
                } else {
                  room_.long_poll(exchange, latest, release, owner, answer);
                }
              });
}

}  // namespace leasehold::api
