#pragma once

#include "ledger.hpp"
#include "sidecar.hpp"

namespace leasehold::simulation {

// A second program in the pod, which knows nothing of the app.
class Neighbour {
 public:
  enum class Kind : std::uint8_t {
    none,
    script,       // asks /fence now and then, and sometimes confirms
    name_poller,  // believes GET / until it next asks
  };
  // What it does through its pod: enter a yes in the ledger, take it out, and POST /stop.
  struct Books {
    std::function<void(election::Token, Time until)> grant;
    std::function<void(election::Token)> confirm;
    std::function<void(const election::Stop&)> send_stop;
  };
  Neighbour(World& world, Sidecar& sidecar, Kind kind, Books books);

  [[nodiscard]] Kind kind() const { return kind_; }

  bool alive = true;
  bool stops = true;  // each of a script's stops ends a term

 private:
  void wait_for_next_round();
  void run_script();
  void poll_name(int tries_left);

  World& world_;
  Sidecar& sidecar_;
  const Kind kind_;
  const Books books_;
  const election::Owner owner_;
  const Duration period_;
  Time next_round_{};
  election::Token confirmed_ = 0;
};

}  // namespace leasehold::simulation
