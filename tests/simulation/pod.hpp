#pragma once

#include "ledger.hpp"
#include "neighbour.hpp"
#include "sidecar.hpp"

namespace leasehold::simulation {

// How a model app uses the API.
struct Habits {
  bool attaches = false;
  bool lifeline = false;
  bool confirms = true;
  bool keeps_state_dir = false;
  bool is_named = false;
  bool confirms_by_hook = false;  // with another HTTP client than it asks with
  bool is_native = false;         // the kubelet stops the sidecar last
  bool ready_only_as_leader = false;
  Neighbour::Kind neighbour = Neighbour::Kind::none;
  Duration poll_period{};
  Duration longest_stop{};
};

// A sidecar, a model app that keeps its side of the contract, and the kubelet's part in both.
class Pod {
 public:
  Pod(World& world, Store& store, Ledger& ledger, const std::string& name,
      const election::Settings& settings, Clocks clocks, Habits habits);

  // Faults and everyday changes.
  void kill_sidecar();
  void kill_app(Duration down_for);
  void freeze_sidecar(Duration span);
  void freeze_app(Duration span);
  void drop_attachment();
  void step_down();
  void set_willing(bool willing);
  void set_healthy(bool healthy);
  void stop_from_outside();
  void delete_pod(bool is_evicted);
  void signal_then_delete();
  void finish_app();
  void calm_down() { neighbour_.stops = false; }
  // Something may keep its renewals from landing until then.
  void disturb(Time until) { disturbed_until_ = std::max(disturbed_until_, until); }

  [[nodiscard]] bool holds(const election::Record& record) const {
    return record.holder == sidecar.settings.holder();
  }
  [[nodiscard]] bool is_deputy_in(const election::Record& record) const {
    return record.ride && std::ranges::count(record.ride->deputies, sidecar.settings.holder()) > 0;
  }
  // Guarantee 2, when another pod begins a term.
  void check_not_overtaken(const std::string& winner) const;

  Sidecar sidecar;
  // Asked before a sidecar starts.
  std::function<bool()> may_start;

 private:
  void start_sidecar(bool resume);
  void replace();
  void kill_programs();
  void report_status();
  void review_readiness();
  void send_outside_stop(const election::Stop& stop);
  void keep_polling();
  void poll();
  void ask();
  void react();
  void check_grant() const;
  void check_drain(election::Token ended) const;
  void check_release() const;
  void stop_work();
  void confirm();
  void lose_attachment(bool app_is_dead);
  [[nodiscard]] bool app_runs() const { return alive_ && world_.now() >= app_frozen_until_; }

  World& world_;
  Store& store_;
  Ledger& ledger_;
  const Habits habits_;
  std::string uid_;
  int generation_ = 0;
  bool terminating_ = false;
  election::PodView view_;
  Time status_reported_at_{};
  Time status_shown_{};
  Time disturbed_until_ = Time::min();

  Neighbour neighbour_;
  Time last_yes_at_{};  // to anybody, or the sidecar's start

  // The app.
  const election::Owner owner_;
  Time last_request_at_{};
  bool has_beaten_ = false;  // since it attached
  bool was_told_by_this_process_ = false;
  bool alive_ = true;
  int instance_ = 0;
  Time app_frozen_until_{};
  bool willing_ = true;
  bool healthy_ = true;
  bool poll_pending_ = false;
  std::uint64_t attachment_ = 0;
  bool working_ = false;
  bool stopping_ = false;
  election::Token told_ = 0;
  election::Token working_on_ = 0;
  election::Token confirmed_ = 0;
  Time told_at_{};
  bool attached_since_told_ = false;  // and never seen to be down
};

}  // namespace leasehold::simulation
