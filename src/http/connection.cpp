#include "http/connection.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include "base/duration.hpp"
#include "base/limits.hpp"

namespace leasehold::http {
namespace {

constexpr Duration kLingerTime = 1s;

}  // namespace

Connection::Connection(Fd socket, const Handler& handler, const Flag& wake)
    : handler_(handler), wake_(wake), peer_(std::move(socket)) {}

std::uint32_t Connection::interest() const {
  switch (state_) {
    case State::sending:
      return EPOLLOUT;
    case State::suspended:
      if (has_hung_up_) return 0;  // epoll would report the same hang-up for ever
      return peer_.has_unsent() ? EPOLLRDHUP | EPOLLOUT : EPOLLRDHUP;
    case State::closed:
      return 0;
    default:
      return EPOLLIN;
  }
}

Instant Connection::deadline() const {
  switch (state_) {
    case State::idle:
      return since_ + limits::kIdleConnection;
    case State::suspended:
      return exchange_->resume_at();
    case State::lingering:
      return since_ + kLingerTime;
    default:
      return since_ + limits::kRequestTime;
  }
}

Instant Connection::idle_since() const {
  if (state_ == State::suspended) return kNever;
  return peer_.is_favoured() ? since_ + limits::kIdleConnection : since_;
}

void Connection::on_ready() {
  if (state_ == State::sending) {
    peer_.flush();
  } else if (state_ == State::suspended) {
    if (peer_.has_unsent()) peer_.flush();
    has_hung_up_ = peer_.has_hung_up();
    should_resume_ = true;
  } else if (!peer_.receive()) {
    enter(State::closed);
    return;
  } else if (state_ == State::lingering) {
    peer_.discard_input();
    return;
  }
  advance();
}

void Connection::on_deadline() {
  if (state_ == State::suspended) {
    on_wake();
  } else if (state_ == State::receiving) {
    refuse(problem(408, "request_timeout",
                   fmt::format("A request must arrive in full within {}.",
                               format_duration(limits::kRequestTime))));
    advance();
  } else {
    drop();
  }
}

void Connection::on_wake() {
  if (state_ != State::suspended) return;
  should_resume_ = true;
  advance();
}

void Connection::drop() {
  peer_.discard_unsent_on_close();
  enter(State::closed);
}

void Connection::enter(State state) {
  if (std::exchange(state_, state) != state) since_ = BootClock::now();
}

void Connection::advance() {
  do {
    enter(step());
  } while (state_ == State::handling);
}

// Does the next thing that needs no waiting.
Connection::State Connection::step() {
  if (peer_.has_failed()) return State::closed;
  if (exchange_ && exchange_->is_suspended()) {
    if (!std::exchange(should_resume_, false)) return State::suspended;
    return handle([&] { exchange_->resume(); });
  }
  if (peer_.has_unsent()) return State::sending;
  if (!exchange_) return take_request();
  const bool stays_open = exchange_->keeps_connection();
  exchange_.reset();
  if (stays_open) return State::handling;
  peer_.stop_sending();
  return State::lingering;
}

Connection::State Connection::take_request() {
  if (peer_.input().empty()) return State::idle;
  const ParseResult parsed = parse_request(peer_.input());
  if (const auto* refusal = std::get_if<ServerResponse>(&parsed)) return refuse(*refusal);
  if (const auto* incomplete = std::get_if<IncompleteRequest>(&parsed)) {
    if (!incomplete->expects_continue || has_asked_for_body_) return State::receiving;
    has_asked_for_body_ = true;
    peer_.send("HTTP/1.1 100 Continue\r\n\r\n");
    return State::handling;
  }
  const auto& request = std::get<ServerRequest>(parsed);
  peer_.consume(request.size);
  has_asked_for_body_ = false;
  exchange_.emplace(peer_, request, wake_);
  return handle([&] { handler_(request, *exchange_); });
}

Connection::State Connection::refuse(const ServerResponse& refusal) {
  exchange_.emplace(peer_, ServerRequest{.keep_alive = false}, wake_).respond(refusal);
  return State::handling;
}

template <typename Work>
Connection::State Connection::handle(Work work) {
  try {
    work();
  } catch (const std::exception&) {
    exchange_->fail();
  }
  return State::handling;
}

}  // namespace leasehold::http
