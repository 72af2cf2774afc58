#pragma once

#include <set>

#include "election/elector.hpp"
#include "store.hpp"
#include "world.hpp"

namespace leasehold::simulation {

// The way between one sidecar and the store. Chances are percentages.
struct Link {
  int lost_requests = 0;
  int lost_replies = 0;
  int lost_write_replies = 0;
  int lost_events = 0;
  int stale_reads = 0;
  int throttled = 0;
  int refused = 0;
  bool reorders_events = true;
  Duration longest_delay = 5ms;
  // Steady delays on top of that.
  Duration request_delay{};
  Duration reply_delay{};
  Duration event_delay{};
  Duration write_reply_delay{};
};
inline constexpr Link kCutOff{.lost_requests = 100, .lost_events = 100};

// The way between one sidecar and its peers, in both directions.
struct PeerLink {
  int lost = 0;
  Duration longest_delay = 2ms;
  std::string cut_from;  // one peer's name
};

// The production state machine in a process that can be frozen, killed and started again.
class Sidecar {
 public:
  Sidecar(World& world, Store& store, std::string name, election::Settings settings, Clocks clocks);

  // With `resume`, it finds its state directory.
  void start(bool resume);
  void kill();
  void freeze(Duration span) { frozen_until_ = std::max(frozen_until_, world_.now() + span); }

  // Steps the machine, which must be running, and carries out its effects. False if refused.
  bool feed(const election::Event& event);
  // Runs `action` after `delay`, or after a thaw, unless this process has ended by then.
  void deliver(Duration delay, std::function<void()> action);
  void open_watch();
  void on_store_change(const election::Seen& seen);

  [[nodiscard]] bool running() const { return elector_ != nullptr; }
  [[nodiscard]] bool frozen() const { return world_.now() < frozen_until_; }
  [[nodiscard]] Time frozen_until() const { return frozen_until_; }
  [[nodiscard]] const election::Status& status() const { return status_; }
  // The latest write of this process that the store carried out and confirmed to it.
  [[nodiscard]] Time confirmed_write_landed_at() const { return confirmed_landing_; }
  [[nodiscard]] const election::Seen& newest_seen() const { return newest_seen_; }

  [[nodiscard]] int requests_sent() const { return requests_sent_; }

  const std::string name;
  election::Settings settings;
  Clocks clocks;
  Link link;
  PeerLink peer_link;
  std::function<Sidecar*(const std::string& address)> find_peer;
  std::function<void()> on_status;
  std::function<void(election::Token ended)> on_drain = [](election::Token) {};
  std::function<void()> on_release;
  std::function<void()> on_exit;

 private:
  void send(const election::Request& request);
  void finish_request(election::RequestId id, election::Replied reply, Time landed_write);
  void call(const election::PeerCall& call);
  election::PeerReplied answer(const election::PeerCall& call, const election::Vouched& vouch);
  // Runs `arrive` in the other's process, unless the message is lost.
  void send_to(Sidecar& other, std::function<void()> arrive);
  void feed_from_watch(election::Seen seen, bool is_listed);
  void note(const std::optional<election::Record>& record);
  const election::Seen& read_store();
  Duration delay() { return world_.random.any_scale(link.longest_delay); }

  World& world_;
  Store& store_;
  std::unique_ptr<election::Elector> elector_;
  election::Status status_;
  std::uint64_t process_ = 0;
  Time frozen_until_{};
  Instant wake_at_ = kNever;
  std::set<election::RequestId> awaited_;
  int requests_sent_ = 0;
  std::uint64_t calls_ = 0;  // rises at each call's start and end
  std::uint64_t watches_ = 0;
  bool watching_ = false;
  election::Version watched_version_ = 0;
  Time last_event_at_{};
  Time confirmed_landing_ = Time::min();
  election::Seen newest_seen_;
};

}  // namespace leasehold::simulation
