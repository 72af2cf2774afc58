#include "election/always_leader.hpp"

namespace leasehold::election {

Effects AlwaysLeader::step(const Now& now, const Event& event) {
  Effects effects;
  if (const auto* start = std::get_if<Start>(&event)) {
    effects.refused = !app_.start(now.boot, *start);
  } else if (const auto* stop = std::get_if<Stop>(&event)) {
    effects.refused = !app_.stop(now.boot, *stop, true);
    if (!effects.refused) ++stops_;
  } else if (const auto* detached = std::get_if<Detached>(&event)) {
    app_.detach(*detached);
  } else if (const auto* shutdown = std::get_if<Shutdown>(&event)) {
    app_.shut_down(now.boot, *shutdown);
  }
  effects.exit = app_.shutting_down();
  return effects;
}

Status AlwaysLeader::status() const {
  return {.role = {.state = State::leader, .name = identity_, .manual = app_.manual()},
          .valid_until = kNever,
          .attachment = app_.attachment(),
          .stops_asked = stops_,
          .stops_done = stops_};
}

}  // namespace leasehold::election
