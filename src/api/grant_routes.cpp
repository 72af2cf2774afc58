#include "api/grant_routes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/monitoring_routes.hpp"
#include "api/query.hpp"
#include "api/telling.hpp"
#include "base/duration.hpp"
#include "base/json.hpp"

namespace leasehold::api {
namespace {

using election::Heard;
using election::Owner;
using election::Token;
using election::Via;

constexpr Duration kLongerRecordWait = 1s;
constexpr std::array kVerdictDetails{
    "", "This pod is not the leader.", "The term with that token is over.",
    "This pod leads, but the grant would end too soon. Ask again after the next renewal."};

bool leads_in(const View& view, std::optional<Token> token) {
  return view.status().leading() &&
         token.value_or(view.status().role.token) == view.status().role.token;
}

}  // namespace

void GrantRoutes::get_name(const http::ServerRequest& request, http::Exchange& exchange) {
  const Owner owner = owner_of(request);
  const View view = election_.submit(Heard{.owner = owner, .via = Via::name_poll});
  answer_name(exchange, view, owner, view.now + kLongerRecordWait);
}

// A yes here lasts until the next poll, so the record may first have to be made longer.
void GrantRoutes::answer_name(http::Exchange& exchange, View view, const Owner& owner,
                              Instant deadline) {
  view = tell(election_, std::move(view), owner, Via::name_poll);
  const bool is_withheld = view.refused && view.status().leading();
  if (!is_withheld || view.now >= deadline || view.snapshot->closing) {
    exchange.respond(
        {.body = to_text(OrderedJson{{"name", is_withheld ? "" : view.status().role.name}})});
    return;
  }
  const auto is_renewed = [before = view.status().valid_until](const View& latest) {
    return latest.status().valid_until != before;
  };
  room_.await(exchange, view,
              {.deadline = deadline, .is_over = is_renewed, .ends_on_hang_up = false},
              [this, &exchange, owner, deadline](const View& latest) {
                answer_name(exchange, latest, owner, deadline);
              });
}

void GrantRoutes::get_leader(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"after", "wait"}};
  const Owner owner = owner_of(request);
  const Via via = request.query.empty() ? Via::heartbeat : Via::request;
  const View first = election_.submit(Heard{.owner = owner});
  room_.long_poll(exchange, first, within_grant(until_revised(query, first), first), owner,
                  [this, &exchange, owner, via, arrived = first.now](const View& last) {
                    const View told = tell(election_, last, owner, via);
                    exchange.respond({.body = formatter_.status_json(told, arrived)});
                  });
}

void GrantRoutes::get_fence(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"token", "for", "wait"}};
  const Demand demand{.token = query.number("token"),
                      .validity = query.duration("for", Duration::max()).value_or(0s)};
  const Duration longest_wait = query.wait(0s);
  if (const Duration most = formatter_.settings().renew_deadline; demand.validity >= most) {
    throw BadParameter(
        "The parameter \"for\" must be below the renew deadline, {}, since no grant lasts longer.",
        format_duration(most));
  }
  const Owner owner = owner_of(request);
  const View first = election_.submit(Heard{.owner = owner});
  // A term that is over never comes back, so there is nothing to wait for.
  const auto is_over = [this, demand](const View& view) {
    return judge(view, demand) == Verdict::granted ||
           (demand.token && !leads_in(view, demand.token));
  };
  room_.long_poll(exchange, first, {.deadline = first.now + longest_wait, .is_over = is_over},
                  owner, [this, &exchange, owner, demand, arrived = first.now](const View& last) {
                    answer_fence(exchange, last, owner, demand, arrived);
                  });
}

void GrantRoutes::answer_fence(http::Exchange& exchange, View view, const Owner& owner,
                               const Demand& demand, Instant arrived) {
  if (judge(view, demand) == Verdict::granted) {
    view = tell(election_, std::move(view), owner, Via::request);
  }
  const Verdict verdict = judge(view, demand);
  const auto index = static_cast<std::size_t>(verdict);
  fence_answers_.at(index).fetch_add(1, std::memory_order_relaxed);
  if (verdict == Verdict::granted) {
    exchange.respond({.body = formatter_.grant_json(view, arrived)});
  } else {
    exchange.respond(http::problem(409, kVerdictNames.at(index), kVerdictDetails.at(index)));
  }
}

void GrantRoutes::get_stop(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query query{request.query, {"token", "wait"}};
  const Owner owner = owner_of(request);
  const View first = election_.submit(Heard{.owner = owner});
  const Token term = query.number("token").value_or(first.status().role.token);
  const auto must_stop = [term](const View& view) { return !leads_in(view, term); };
  const auto answer = [this, &exchange, owner, must_stop](View view) {
    if (!must_stop(view)) view = tell(election_, std::move(view), owner, Via::request);
    const election::Status& status = view.status();
    const bool stop = must_stop(view);
    const char* reason = name_of(status.leading() ? status.last_ending : status.role.reason);
    exchange.respond(
        {.body = to_text(OrderedJson{{"stop", stop}, {"reason", stop ? reason : ""}})});
  };
  const Wait wait{.deadline = first.now + query.wait(0s), .is_over = must_stop};
  room_.long_poll(exchange, first, within_grant(wait, first), owner, answer);
}

Verdict GrantRoutes::judge(const View& view, const Demand& demand) const {
  if (!view.status().leading()) return Verdict::not_leader;
  if (!leads_in(view, demand.token)) return Verdict::stale_token;
  return formatter_.valid_for(view) < demand.validity ? Verdict::expiring : Verdict::granted;
}

// An app that leads on the strength of this request must get its next grant in good time.
Wait GrantRoutes::within_grant(Wait wait, const View& view) const {
  if (view.status().leading()) {
    wait.deadline = std::min(wait.deadline, view.now + formatter_.valid_for(view) / 2);
  }
  return wait;
}

}  // namespace leasehold::api
