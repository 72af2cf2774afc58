#include "sidecar.hpp"

namespace leasehold::simulation {

using election::Operation;
using election::Outcome;

Sidecar::Sidecar(World& world, Store& store, std::string name, election::Settings settings,
                 Clocks clocks)
    : name(std::move(name)),
      settings(std::move(settings)),
      clocks(clocks),
      world_(world),
      store_(store) {}

void Sidecar::start(bool resume) {
  ++process_;
  settings.resumed = resume;
  if (!resume) {
    settings.suffix = fmt::format("{}.{}", name, process_);
    settings.memory = {};
    settings.assume_new = settings.assume_new && store_.history().size() == 1;
  }
  settings.ride_out.address = name;
  settings.ride_out.key = fmt::format("{}/{}", name, process_);
  world_.trace(name, "starts as {}", settings.holder());
  elector_ = make_elector(settings, clocks.boot(world_.now()));
  feed(election::Tick{});
  open_watch();
}

void Sidecar::kill() {
  ++process_;
  elector_.reset();
  status_ = {};
  frozen_until_ = {};
  wake_at_ = kNever;
  awaited_.clear();
  watching_ = false;
  watched_version_ = 0;
  confirmed_landing_ = Time::min();
  newest_seen_ = {};
}

bool Sidecar::feed(const election::Event& event) {
  const Time now = world_.now();
  const election::Effects effects = elector_->step({clocks.boot(now), clocks.wall(now)}, event);
  election::Status status = elector_->status();
  const election::Role& role = status.role;
  if (status.leading() != (role.name == settings.identity)) {
    throw Violation("{} gives its own name without leading, or another's while it leads", name);
  }
  if (status.leading() && newest_seen_.record && newest_seen_.record->paused) {
    throw Violation("{} leads though it has seen the pause", name);
  }
  const bool is_new_role = role != status_.role;
  if (is_new_role) {
    world_.trace(name, "is {} {} token={} holder={} {}", name_of(role.state), name_of(role.reason),
                 role.token, role.name, role.error);
  }
  const bool is_news = is_new_role || status.valid_until != status_.valid_until ||
                       status.held_until != status_.held_until;
  const election::Token term = status_.role.token;
  status_ = std::move(status);
  if (is_news) on_status();
  if (term != 0 && status_.role.state == election::State::draining) on_drain(term);

  if (effects.keep) settings.memory = *effects.keep;
  for (const election::RequestId id : effects.abandoned) awaited_.erase(id);
  for (const election::Request& request : effects.requests) send(request);
  if (effects.call) call(*effects.call);
  if (effects.replace_watch) open_watch();
  if (effects.exit) deliver(0s, on_exit);
  if (effects.wake_at < wake_at_) {
    wake_at_ = effects.wake_at;
    deliver(clocks.when(wake_at_) + 1ns - now, [this, armed = wake_at_] {
      if (armed != wake_at_) return;
      wake_at_ = kNever;
      feed(election::Tick{});
    });
  }
  return !effects.refused;
}

void Sidecar::deliver(Duration delay, std::function<void()> action) {
  world_.after(delay, [this, process = process_, action = std::move(action)]() mutable {
    if (process != process_ || !running()) return;
    // After a thaw, threads wake in any order.
    if (frozen()) {
      deliver(frozen_until_ - world_.now() + world_.random.up_to(1ms), std::move(action));
    } else {
      action();
    }
  });
}

void Sidecar::on_store_change(const election::Seen& seen) {
  if (!watching_ || world_.random.percent(link.lost_events)) return;
  const Time earliest = link.reorders_events ? Time{} : last_event_at_;
  last_event_at_ = std::max(earliest, world_.now() + delay() + link.event_delay);
  deliver(last_event_at_ - world_.now(),
          [this, index = seen.version - 1] { feed_from_watch(store_.history().at(index), false); });
}

void Sidecar::send(const election::Request& request) {
  Random& random = world_.random;
  awaited_.insert(request.id);
  ++requests_sent_;
  if (awaited_.size() > election::kMostRequests) {
    throw Violation("{} has too many requests in flight", name);
  }
  if (request.operation == Operation::release) on_release();
  if (request.operation == Operation::acquire && request.base && request.base->paused &&
      status_.role.state != election::State::draining) {
    throw Violation("{} takes a paused Lease", name);
  }
  const election::RequestId number = request.id;
  world_.trace(name, "sends #{} {} on version {}", number, name_of(request.operation),
               request.base ? request.base->version : 0);
  deliver(clocks.when(request.deadline) - world_.now(),
          [this, number] { finish_request(number, {.error = "timed out"}, Time::min()); });
  if (random.percent(link.lost_requests)) return;

  // It travels on, even if its sender gives up or dies.
  world_.after(delay() + link.request_delay, [this, &random, number, request, process = process_] {
    const bool is_write = election::is_write(request.operation);
    election::Replied reply;
    if (random.percent(link.throttled)) {
      reply = {.outcome = Outcome::refused, .error = "429", .retry_after = random.any_scale(1min)};
    } else if (random.percent(link.refused)) {
      reply = {.error = "connection refused"};
    } else {
      reply =
          request.operation == Operation::read ? Store::read(read_store()) : store_.serve(request);
    }
    if (random.percent(link.lost_replies) || (is_write && random.percent(link.lost_write_replies)))
      return;
    if (process != process_) return;
    const Time landed = is_write && reply.outcome == Outcome::done ? world_.now() : Time::min();
    const Duration steady = link.reply_delay + (is_write ? link.write_reply_delay : 0s);
    deliver(delay() + steady, [this, number, reply = std::move(reply), landed] {
      finish_request(number, reply, landed);
    });
  });
}

void Sidecar::finish_request(election::RequestId id, election::Replied reply, Time landed_write) {
  if (awaited_.erase(id) == 0) return;
  reply.id = id;
  confirmed_landing_ = std::max(confirmed_landing_, landed_write);
  world_.trace(name, "gets #{} {} {}", id,
               std::array{"done", "absent", "conflict", "refused", "unknown"}.at(
                   static_cast<int>(reply.outcome)),
               reply.record ? reply.record->version : 0);
  note(reply.record);
  feed(reply);
}

void Sidecar::call(const election::PeerCall& call) {
  const auto finish = [this, number = ++calls_](const election::PeerReplied& reply) {
    if (number != calls_) return;
    ++calls_;
    if (reply.challenge) world_.trace(name, "vouches");
    feed(reply);
  };
  deliver(clocks.when(call.deadline) - world_.now(),
          [finish, key = call.key] { finish({.key = key, .error = "timed out"}); });
  Sidecar& holder = *find_peer(call.address);
  const election::Vouched vouch{settings.holder(), settings.node,
                                call.challenge.value_or(kLongAgo)};
  send_to(holder, [this, &holder, call, vouch, finish, process = process_] {
    const election::PeerReplied reply = holder.answer(call, vouch);
    if (process == process_) holder.send_to(*this, [finish, reply] { finish(reply); });
  });
}

election::PeerReplied Sidecar::answer(const election::PeerCall& call,
                                      const election::Vouched& vouch) {
  election::PeerReplied reply{.key = call.key};
  if (call.key != settings.ride_out.key) {
    reply.error = "not the holder's key";
  } else if (call.challenge) {
    feed(vouch);
  } else if (feed(election::PeerAsked{})) {
    reply.challenge = clocks.boot(world_.now());
  }
  return reply;
}

void Sidecar::send_to(Sidecar& other, std::function<void()> arrive) {
  const PeerLink& theirs = other.peer_link;
  if (peer_link.cut_from == other.name || theirs.cut_from == name ||
      world_.random.percent(std::max(peer_link.lost, theirs.lost))) {
    return;
  }
  const Duration longest = std::max(peer_link.longest_delay, theirs.longest_delay);
  other.deliver(world_.random.any_scale(longest), std::move(arrive));
}

// A list, and then the changes since.
void Sidecar::open_watch() {
  watching_ = false;
  deliver(delay() + link.request_delay, [this, watch = ++watches_] {
    if (watch != watches_) return;
    if (world_.random.percent(std::max(link.lost_requests, link.lost_replies))) {
      deliver(settings.request_timeout(), [this, watch] {
        if (watch != watches_) return;
        feed(election::WatchChanged{"timed out"});
        open_watch();
      });
      return;
    }
    watching_ = true;
    deliver(delay() + link.event_delay,
            [this, listed = read_store(), missed = store_.current().version] {
              feed_from_watch(listed, true);
              feed(election::WatchChanged{});
              if (missed != listed.version) on_store_change(store_.history().at(missed - 1));
            });
  });
}

// A real watch skips nothing. Where this one has, it stands for one that was opened again.
void Sidecar::feed_from_watch(election::Seen seen, bool is_listed) {
  seen.is_next = !is_listed && seen.version == watched_version_ + 1;
  watched_version_ = seen.version;
  note(seen.record);
  feed(seen);
}

void Sidecar::note(const std::optional<election::Record>& record) {
  if (record && record->version > newest_seen_.version) newest_seen_ = {record, record->version};
}

const election::Seen& Sidecar::read_store() {
  const auto& history = store_.history();
  if (!world_.random.percent(link.stale_reads)) return history.back();
  return history.at(history.size() - 1 -
                    world_.random.below(std::min<std::size_t>(history.size(), 40)));
}

}  // namespace leasehold::simulation
