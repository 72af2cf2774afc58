#include "api/routes.hpp"

#include <openssl/crypto.h>

#include <algorithm>
#include <cctype>

#include "api/query.hpp"
#include "api/telling.hpp"
#include "base/duration.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace leasehold::api {
namespace {

using election::Heard;
using election::Owner;
using election::Tick;
using election::Token;
using election::Via;
using http::Answer;
using http::Incoming;

constexpr Duration kDefaultPoll = 30s;
constexpr Duration kDefaultReleaseWait = 1s;
constexpr Duration kLongerRecordWait = 1s;

Duration wait_parameter(const Query& query, Duration otherwise) {
  return query.duration("wait", limits::kLongestWait).value_or(otherwise);
}

Wait until_revised(const Incoming& request, const Query& query, const View& view) {
  const auto after = query.text("after");
  return {.deadline = view.now + wait_parameter(query, after ? kDefaultPoll : 0s),
          .socket = request.peer.socket(),
          .is_over = [known = after.value_or(view.snapshot->revision)](const View& latest) {
            return latest.snapshot->revision != known;
          }};
}

// An app that leads on the strength of this request must get its next grant in good time.
Wait within_grant(Wait wait, const View& view, const StatusFormatter& formatter) {
  if (view.status().leading()) {
    wait.deadline = std::min(wait.deadline, view.now + formatter.valid_for(view) / 2);
  }
  return wait;
}

bool leads_in(const View& view, std::optional<Token> token) {
  return view.status().leading() &&
         token.value_or(view.status().role.token) == view.status().role.token;
}

}  // namespace

const std::array<Routes::Route, 10> Routes::kAppRoutes{{{"GET", "/fence", &Routes::get_fence},
                                                        {"GET", "/leader", &Routes::get_leader},
                                                        {"GET", "/", &Routes::get_name},
                                                        {"GET", "/sse", &Routes::get_events},
                                                        {"GET", "/stop", &Routes::get_stop},
                                                        {"POST", "/stop", &Routes::post_stop},
                                                        {"POST", "/drain", &Routes::post_drain},
                                                        {"POST", "/start", &Routes::post_start},
                                                        {"GET", "/status", &Routes::get_status},
                                                        {"GET", "/healthz", &Routes::get_health}}};
const std::array<Routes::Route, 3> Routes::kOpsRoutes{{{"GET", "/status", &Routes::get_status},
                                                       {"GET", "/healthz", &Routes::get_health},
                                                       {"GET", "/metrics", &Routes::get_metrics}}};

Routes::Routes(Election& election, const StatusFormatter& formatter, std::string secret, int places)
    : election_(election),
      formatter_(formatter),
      routes_(kAppRoutes),
      secret_(std::move(secret)),
      room_(places) {}

Routes::Routes(Election& election, const StatusFormatter& formatter,
               std::function<std::string()> metrics)
    : election_(election),
      formatter_(formatter),
      routes_(kOpsRoutes),
      metrics_(std::move(metrics)),
      room_(limits::kOpsWaiters) {}

Answer Routes::answer(const Incoming& request) {
  if (request.has_origin) {
    return http::problem(403, "origin_refused", "requests from web pages are refused");
  }
  if (!is_authorised(request.authorization)) {
    Answer refusal = http::problem(401, "unauthorized",
                                   "send the content of --auth-file as Authorization: Bearer");
    refusal.header = {"WWW-Authenticate", "Bearer"};
    return refusal;
  }
  try {
    return dispatch(request);
  } catch (const BadParameter& error) {
    return http::problem(400, "bad_parameter", error.what());
  } catch (const TooManyWaiters& error) {
    return http::problem(503, "too_many_waiters", error.what());
  }
}

Answer Routes::dispatch(const Incoming& request) {
  std::string allowed;
  for (const Route& route : routes_) {
    if (route.path != request.path) continue;
    if (route.method == request.method) return (this->*route.handle)(request);
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", route.method);
  }
  if (allowed.empty()) return http::problem(404, "not_found", "this listener has no such route");
  Answer refusal = http::problem(405, "method_not_allowed", "this route takes " + allowed);
  refusal.header = {"Allow", allowed};
  return refusal;
}

bool Routes::is_authorised(std::string_view authorization) const {
  constexpr std::string_view kScheme = "bearer ";
  return secret_.empty() ||
         (authorization.size() == kScheme.size() + secret_.size() &&
          std::ranges::equal(authorization.substr(0, kScheme.size()), kScheme, {},
                             [](unsigned char letter) { return std::tolower(letter); }) &&
          CRYPTO_memcmp(&authorization[kScheme.size()], secret_.data(), secret_.size()) == 0);
}

Answer Routes::get_name(const Incoming& request) {
  const Owner owner = owner_of(request);
  View view = election_.submit(Heard{.owner = owner, .via = Via::name_poll});
  const Instant deadline = view.now + kLongerRecordWait;
  // A yes here lasts until the next poll, so the record may first have to be made longer.
  while ((view = tell(election_, view, owner, Via::name_poll)).refused && view.now < deadline &&
         view.status().leading()) {
    const auto is_renewed = [before = view.status().valid_until](const View& latest) {
      return latest.status().valid_until != before;
    };
    view = await(election_, view,
                 {.deadline = deadline, .wakes_on_renewal = true, .is_over = is_renewed});
  }
  const bool is_withheld = view.refused && view.status().leading();
  return {.body =
              fmt::format(R"({{"name":{}}})", quote(is_withheld ? "" : view.status().role.name))};
}

Answer Routes::get_leader(const Incoming& request) {
  if (request.accept.find("text/event-stream") != std::string_view::npos)
    return get_events(request);
  const Query query{request.parameters, {"after", "wait"}};
  const Owner owner = owner_of(request);
  const Via via = request.parameters.empty() ? Via::heartbeat : Via::request;
  const View first = election_.submit(Heard{.owner = owner});
  const Wait wait = within_grant(until_revised(request, query, first), first, formatter_);
  const View last = tell(election_, long_poll(first, wait, owner), owner, via);
  return {.body = formatter_.status_json(last, first.now)};
}

Answer Routes::get_status(const Incoming& request) {
  const Query query{request.parameters, {"after", "wait"}};
  const View first = election_.submit(Tick{});
  const View last = long_poll(first, until_revised(request, query, first), std::nullopt);
  return {.body = formatter_.status_json(last, first.now, Reader::person)};
}

Answer Routes::get_fence(const Incoming& request) {
  const Query query{request.parameters, {"token", "for", "wait"}};
  const auto token = query.number("token");
  const Duration needed = query.duration("for", Duration::max()).value_or(0s);
  const Duration longest_wait = wait_parameter(query, 0s);
  if (const Duration most = formatter_.settings().renew_deadline; needed >= most) {
    throw BadParameter("for must be below the renew deadline, {}", format_duration(most));
  }
  const auto judge = [&](const View& view) {
    if (!view.status().leading()) return Verdict::not_leader;
    if (!leads_in(view, token)) return Verdict::stale_token;
    return formatter_.valid_for(view) < needed ? Verdict::expiring : Verdict::granted;
  };

  const Owner owner = owner_of(request);
  View view = election_.submit(Heard{.owner = owner});
  const Instant arrived = view.now;
  if (longest_wait > 0s) {
    // A term that is over never comes back, so there is nothing to wait for.
    const auto is_over = [&](const View& latest) {
      return judge(latest) == Verdict::granted || (token && !leads_in(latest, token));
    };
    view = long_poll(view, {arrived + longest_wait, request.peer.socket(), needed > 0s, is_over},
                     owner);
  }
  if (judge(view) == Verdict::granted) view = tell(election_, std::move(view), owner, Via::request);

  const Verdict verdict = judge(view);
  const auto index = static_cast<std::size_t>(verdict);
  fence_answers_.at(index).fetch_add(1, std::memory_order_relaxed);
  if (verdict == Verdict::granted) return {.body = formatter_.grant_json(view, arrived)};
  constexpr std::array kDetails{"", "this pod does not lead", "that term is over",
                                "less than that is left until the next renewal"};
  return http::problem(409, kVerdictNames.at(index), kDetails.at(index));
}

Answer Routes::get_stop(const Incoming& request) {
  const Query query{request.parameters, {"token", "wait"}};
  const Owner owner = owner_of(request);
  const View first = election_.submit(Heard{.owner = owner});
  const Token term = query.number("token").value_or(first.status().role.token);
  const auto must_stop = [&](const View& view) { return !leads_in(view, term); };
  const Wait wait{.deadline = first.now + wait_parameter(query, 0s),
                  .socket = request.peer.socket(),
                  .is_over = must_stop};

  View view = long_poll(first, within_grant(wait, first, formatter_), owner);
  if (!must_stop(view)) view = tell(election_, std::move(view), owner, Via::request);
  if (!must_stop(view)) return {.body = R"({"stop":false,"reason":""})"};
  const election::Status& status = view.status();
  return {.body = fmt::format(R"({{"stop":true,"reason":"{}"}})",
                              name_of(status.leading() ? status.last_ending : status.role.reason))};
}

Answer Routes::post_stop(const Incoming& request) {
  const Query query{request.parameters, {"rejoin", "token", "wait"}};
  const Duration longest_wait = wait_parameter(query, kDefaultReleaseWait);
  const Owner owner = owner_of(request);
  View view = election_.submit(election::Stop{query.flag("rejoin"), query.number("token"), owner});
  if (view.refused) {
    return http::problem(409, "stale_token",
                         "the app has been told of a later term; stop that one's work too");
  }
  if (view.status().attachment == 0) {
    std::unique_lock lock{attachment_mutex_};
    const auto ended = attachment_ended_;
    lock.unlock();
    if (ended) ended->wait(view.now + kDefaultReleaseWait, -1);
  }

  // A stop must work in a full waiting room, so the usual wait takes no place there.
  const Instant arrived = view.now;
  Wait wait{.deadline = arrived + std::min(longest_wait, kDefaultReleaseWait),
            .wakes_on_renewal = true,
            .is_over = [ours = view.status().stops_asked](const View& latest) {
              return latest.status().stops_done >= ours;
            }};
  view = await(election_, view, wait);
  wait.deadline = arrived + longest_wait;
  wait.socket = request.peer.socket();
  try {
    view = long_poll(view, wait, owner);
  } catch (const TooManyWaiters&) {
    view = election_.submit(Tick{});
  }
  const bool released = wait.is_over(view);
  return {.status = released ? 200 : 202, .body = fmt::format(R"({{"released":{}}})", released)};
}

Answer Routes::post_drain(const Incoming& request) {
  const Query query{request.parameters, {"token"}};
  const Owner owner = owner_of(request);
  const View first = election_.submit(election::Stopping{query.number("token")});
  return {.body = formatter_.status_json(tell(election_, first, owner, Via::request), first.now)};
}

Answer Routes::post_start(const Incoming& request) {
  const Query query{request.parameters, {"attach", "lifeline", "heartbeat"}};
  const election::Start start{.heartbeat = query.duration("heartbeat", limits::kLongestSetting),
                              .attach = query.flag("attach").value_or(false),
                              .owner = owner_of(request)};
  const bool lifeline = query.flag("lifeline").value_or(false);
  if (start.attach) return attach(request, start, lifeline);
  if (lifeline) throw BadParameter("lifeline=true needs attach=true");
  const View first = election_.submit(start);
  return {.body =
              formatter_.status_json(tell(election_, first, start.owner, Via::request), first.now)};
}

Answer Routes::get_health(const Incoming& request) {
  const Query none{request.parameters, {}};
  election_.submit(Tick{});
  return {.body = R"({"ok":true})"};
}

Answer Routes::get_metrics(const Incoming& request) {
  const Query none{request.parameters, {}};
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_()};
}

View Routes::long_poll(View view, const Wait& wait, const std::optional<Owner>& owner) {
  if (view.now >= wait.deadline || wait.is_over(view)) return view;
  const WaitingRoom::Place place{room_};
  if (!owner) return await(election_, std::move(view), wait);
  try {
    await(election_, election_.submit(Heard{1, *owner}), wait);
  } catch (const Error&) {
    election_.submit(Heard{-1, *owner});
    throw;
  }
  return election_.submit(Heard{-1, *owner});
}

}  // namespace leasehold::api
