#include "http/server.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/background.hpp"
#include "base/error.hpp"

namespace leasehold::http {
namespace {

constexpr int kEventsPerRound = 64;

int epoll_timeout(Instant deadline) {
  const Instant now = BootClock::now();
  if (deadline == kNever) return -1;
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline, now) - now).count());
}

}  // namespace

Server::Server(std::vector<Fd> listeners, int capacity, Handler handler, Watchdog& watchdog)
    : listeners_(std::move(listeners)),
      capacity_(capacity),
      handler_(std::move(handler)),
      watchdog_(watchdog),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  const auto watch_input = [&](int socket) { return watch(socket, 0, EPOLLIN); };
  if (!epoll_ || !watch_input(wake_.fd()) ||
      !std::ranges::all_of(listeners_, watch_input, &Fd::get)) {
    throw Error("cannot wait for connections: {}", errno_text());
  }
}

void Server::start(Duration rest_after_each_round) {
  run_in_background([=, this] {
    while (true) {
      run_round();
      std::this_thread::sleep_for(rest_after_each_round);
    }
  });
}

void Server::await_answers(Instant deadline) {
  is_awaited_ = true;
  wake();
  std::ignore = answered_.wait(deadline);
}

// Connections come first. So a hang-up is known before anyone is resumed, a request that has
// arrived is read before its connection can pass for idle, and no event outlives its connection.
void Server::run_round() {
  std::array<epoll_event, kEventsPerRound> events;
  const int count =
      epoll_wait(epoll_.get(), events.data(), kEventsPerRound, epoll_timeout(next_deadline_));
  const Watchdog::Task task{watchdog_, "serving HTTP"};
  bool is_woken = false;
  std::vector<int> ready_listeners;
  for (const epoll_event& event : std::span{events}.first(std::max(count, 0))) {
    const int socket = event.data.fd;
    if (const auto entry = connections_.find(socket); entry != connections_.end()) {
      entry->second.connection.on_ready();
      update(entry);
    } else if (socket == wake_.fd()) {
      is_woken = true;
    } else {
      ready_listeners.push_back(socket);
    }
  }
  if (is_woken) resume_all();
  if (BootClock::now() >= next_deadline_) meet_deadlines();
  for (const int listener : ready_listeners) accept_from(listener);

  const auto is_answering = [](const auto& entry) {
    return entry.second.connection.is_answering();
  };
  if (is_awaited_ && std::ranges::none_of(connections_, is_answering)) answered_.raise();
}

void Server::accept_from(int listener) {
  // NOLINTNEXTLINE(misc-const-correctness): it is moved from
  Fd socket{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!socket) {
    // The listener stays ready, so without a pause the loop would spin.
    const bool is_out_of_files = errno == EMFILE || errno == ENFILE;
    if (errno != EAGAIN && !(is_out_of_files && make_room())) std::this_thread::sleep_for(1ms);
    return;
  }
  if (connections_.size() >= capacity_ && !make_room()) return;
  const int number = socket.get();
  const auto entry = connections_.try_emplace(number, std::move(socket), handler_, wake_).first;
  entry->second.connection.on_ready();  // the request is often here already
  update(entry);
}

bool Server::make_room() {
  const auto idle_since = [](const auto& entry) { return entry.second.connection.idle_since(); };
  const auto idlest = std::ranges::min_element(connections_, {}, idle_since);
  if (idlest == connections_.end() || idle_since(*idlest) == kNever) return false;
  idlest->second.connection.drop();
  update(idlest);
  return true;
}

void Server::resume_all() {
  wake_.lower();  // first, so that a wake from now on brings another round
  for (auto entry = connections_.begin(); entry != connections_.end(); entry = update(entry)) {
    entry->second.connection.on_wake();
  }
}

// There are few enough connections to look at them all.
void Server::meet_deadlines() {
  const Instant now = BootClock::now();
  next_deadline_ = kNever;
  for (auto entry = connections_.begin(); entry != connections_.end(); entry = update(entry)) {
    Connection& connection = entry->second.connection;
    if (connection.deadline() <= now) connection.on_deadline();
  }
}

Server::Connections::iterator Server::update(Connections::iterator entry) {
  auto& [connection, interest] = entry->second;
  const std::uint32_t before = std::exchange(interest, connection.interest());
  if (!watch(entry->first, before, interest) || connection.is_closed()) {
    return connections_.erase(entry);
  }
  next_deadline_ = std::min(next_deadline_, connection.deadline());
  return std::next(entry);
}

bool Server::watch(int socket, std::uint32_t before, std::uint32_t after) const {
  if (before == after) return true;
  int operation = EPOLL_CTL_MOD;
  if (before == 0) operation = EPOLL_CTL_ADD;
  if (after == 0) operation = EPOLL_CTL_DEL;
  epoll_event event{.events = after, .data = {.fd = socket}};
  return epoll_ctl(epoll_.get(), operation, socket, &event) == 0;
}

}  // namespace leasehold::http
