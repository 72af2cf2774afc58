#pragma once

#include <deque>

#include "../simulation/sidecar.hpp"

namespace leasehold::test {

// A few candidates on an instant network, at the default 20s/15s/2s. Each step returns everyone's
// state, so that a test reads as a transcript.
class Scene {
 public:
  Scene() {
    store.on_change = [this](const election::Seen& seen) {
      for (auto& sidecar : sidecars_) sidecar.on_store_change(seen);
    };
  }

  std::string join(const std::string& name, election::Settings settings = {},
                   simulation::Link link = {.longest_delay = 0s}) {
    if (settings.identity.empty()) settings.identity = name;
    settings.assume_new = assume_new;
    auto& sidecar = sidecars_.emplace_back(world_, store, name, settings, simulation::Clocks{});
    sidecar.link = link;
    sidecar.on_status = sidecar.on_release = [] {};
    sidecar.find_peer = [this](const std::string& address) { return &(*this)[address]; };
    sidecar.on_exit = [&sidecar] { sidecar.kill(); };
    sidecar.start(false);
    return after(0s);
  }

  std::string after(Duration span) {
    world_.run_for(span + 1us);
    std::string line;
    for (const auto& sidecar : sidecars_) {
      const election::Role& role = sidecar.status().role;
      line += fmt::format("{}{} {}", line.empty() ? "" : ", ", sidecar.name,
                          sidecar.running() ? name_of(role.state) : "gone");
      if (role.reason > election::Reason::not_started)
        line += fmt::format(":{}", name_of(role.reason));
    }
    return line;
  }

  std::string send(const std::string& name, const election::Event& event) {
    return (*this)[name].feed(event) ? after(0s) : "refused";
  }
  std::string tell(const std::string& name, election::Owner owner = {}) {
    return send(name, election::Telling{token(name), owner});
  }
  election::Token token(const std::string& name) { return (*this)[name].status().role.token; }

  void cut_off(const std::string& name) {
    (*this)[name].link = {.lost_requests = 100, .lost_events = 100, .longest_delay = 0s};
  }
  void heal(const std::string& name) { (*this)[name].link = {.longest_delay = 0s}; }

  simulation::Sidecar& operator[](const std::string& name) {
    return *std::ranges::find(sidecars_, name, &simulation::Sidecar::name);
  }
  [[nodiscard]] const election::Record& record() const { return store.current().record.value(); }
  [[nodiscard]] std::string transition() const {
    const auto& last = record().transition.value();
    return fmt::format("{} > {}: {}", last.from, last.to, last.reason);
  }

  simulation::Store store;
  bool assume_new = true;
  std::vector<std::string> trace;  // to print when a transcript surprises

 private:
  simulation::World world_{1, &trace};
  std::deque<simulation::Sidecar> sidecars_;
};

// "a" leads and its app has been told; "b" follows.
struct Pair : Scene {
  Pair() {
    join("a");
    tell("a");
    join("b");
  }
};

}  // namespace leasehold::test
