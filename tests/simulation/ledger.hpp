#pragma once

#include <map>

#include "election/types.hpp"
#include "world.hpp"

namespace leasehold::simulation {

enum class Program : std::uint8_t { app, neighbour };

// Every grant that any app was told. It sees nothing of the sidecars' insides.
class Ledger {
 public:
  explicit Ledger(World& world) : world_(world) {}

  // Guarantees 1 and 3. The programs of one pod may act together.
  void grant(const std::string& pod, Program program, election::Token token, Time until) {
    for (const auto& [other, held] : grants_) {
      if (other.first != pod && held.until > world_.now()) {
        throw Violation("two leaders: {} is granted token {} while {} holds token {} until {:.6f}s",
                        pod, token, other.first, held.token, World::seconds(held.until));
      }
    }
    if (token < token_ || (token == token_ && pod != pod_)) {
      throw Violation("tokens must rise: {} is granted {} after {} had {}", pod, token, pod_,
                      token_);
    }
    if (token != token_) {
      ++terms_;
      term_began_ = world_.now();
      on_new_term(pod);
      std::erase_if(grants_, [&](const auto& each) { return each.first.first != pod; });
    }
    token_ = token;
    pod_ = pod;
    granted_at_ = world_.now();
    Grant& held = grants_[{pod, program}];
    held = {token, std::max(held.until, until)};
  }

  // A stopping app was told that no other pod leads before `until`.
  void hold(const std::string& pod, election::Token token, Time until) {
    if (pod != pod_) return;  // it lost the Lease in between, and nobody waited for it
    Grant& held = grants_[{pod, Program::app}];
    held = {token, std::max(held.until, until)};
  }

  // The program has stopped all work of terms up to `token`.
  void confirm(const std::string& pod, Program program, election::Token token) {
    const auto held = grants_.find({pod, program});
    if (held != grants_.end() && held->second.token <= token) grants_.erase(held);
  }

  // How long the latest term has been in use since `since`.
  [[nodiscard]] Duration steady_since(Time since) const {
    return granted_at_ - std::max(term_began_, since);
  }
  [[nodiscard]] Time term_began() const { return term_began_; }
  [[nodiscard]] int terms() const { return terms_; }

  std::function<void(const std::string& pod)> on_new_term;

 private:
  struct Grant {
    election::Token token = 0;
    Time until{};
  };

  World& world_;
  std::map<std::pair<std::string, Program>, Grant> grants_;
  std::string pod_;
  election::Token token_ = 0;
  Time term_began_{};
  Time granted_at_{};
  int terms_ = 0;
};

}  // namespace leasehold::simulation
