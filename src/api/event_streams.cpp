#include "api/event_streams.hpp"

#include "api/query.hpp"
#include "api/telling.hpp"

namespace leasehold::api {
namespace {

constexpr Duration kKeepAlive = 10s;

// Tells the election when an attachment ends, however it does.
class DetachGuard {
 public:
  DetachGuard(Election& election, http::Exchange& exchange, std::uint64_t attachment, bool lifeline)
      : election_(election), exchange_(exchange), attachment_(attachment), lifeline_(lifeline) {}
  DetachGuard(const DetachGuard&) = delete;
  DetachGuard& operator=(const DetachGuard&) = delete;
  ~DetachGuard() {
    election_.submit(election::Detached{attachment_, lifeline_ && exchange_.client_has_closed()});
    exchange_.wake_server();
  }

 private:
  Election& election_;
  http::Exchange& exchange_;
  std::uint64_t attachment_;
  bool lifeline_;
};

}  // namespace

// One client's stream. Its pending wait keeps it alive.
class EventStreams::Stream : public std::enable_shared_from_this<Stream> {
 public:
  // `held` is its place in the waiting room, or its DetachGuard. `attachment` is 0 for none.
  Stream(EventStreams& streams, http::Exchange& exchange, const election::Owner& owner,
         std::uint64_t attachment, std::shared_ptr<const void> held)
      : streams_(streams),
        exchange_(exchange),
        owner_(owner),
        attachment_(attachment),
        held_(std::move(held)) {}

  void begin(const View& view) {
    arrived_ = view.now;
    exchange_.begin_stream("text/event-stream");
    run(view);
  }

 private:
  void run(View view) {
    if (!send_next(view) || view.snapshot->closing || is_detached(view)) {
      held_.reset();  // first, so that a close in answer to our end is not taken for a death
      exchange_.end_stream();
      return;
    }
    const Duration pause = repeats() ? streams_.formatter_.settings().retry_period : kKeepAlive;
    const auto is_over = [this](const View& latest) {
      return is_detached(latest) || (has_news(latest) && !exchange_.is_backed_up());
    };
    streams_.room_.await(exchange_, view, {.deadline = view.now + pause, .is_over = is_over},
                         [self = shared_from_this()](const View& latest) { self->run(latest); });
  }

  // Sends an event or a keep-alive, and brings the view up to date. False if nothing may be sent.
  bool send_next(View& view) {
    // A client that has gone must not count as told.
    if (exchange_.client_has_hung_up() || has_moved_on(view)) return false;
    // One that doesn't read misses events, and keeps its place. To drop it would not even free its
    // memory, since a Unix socket's unread bytes stay on the sender's account.
    if (exchange_.is_backed_up()) return true;
    if (!repeats() && !has_news(view)) {
      exchange_.send(": keep-alive\n\n");
      return true;
    }
    const auto via = attachment_ == 0 ? election::Via::request : election::Via::attachment;
    view = tell(streams_.election_, std::move(view), owner_, via);
    if (has_moved_on(view)) return false;
    sent_ = view.snapshot;
    const Reader reader =
        attachment_ == 0 || is_detached(view) ? Reader::app : Reader::attached_app;
    exchange_.send(
        fmt::format("data: {}\n\n", streams_.formatter_.status_json(view, arrived_, reader)));
    return true;
  }

  // Without a Lease there are no renewals, yet the app's grant must be kept fresh.
  [[nodiscard]] bool repeats() const {
    return streams_.formatter_.settings().mode == election::Mode::disabled;
  }
  [[nodiscard]] bool is_detached(const View& view) const {
    return attachment_ != 0 && view.status().attachment != attachment_;
  }
  // A term that runs after the attachment has ended is not this client's.
  [[nodiscard]] bool has_moved_on(const View& view) const {
    return is_detached(view) && view.status().leading();
  }
  [[nodiscard]] bool has_news(const View& view) const {
    return !sent_ || view.snapshot->revision != sent_->revision ||
           view.status().valid_until != sent_->status.valid_until ||
           (attachment_ != 0 && view.status().held_until != sent_->status.held_until) ||
           is_detached(view);
  }

  EventStreams& streams_;
  http::Exchange& exchange_;
  const election::Owner owner_;
  const std::uint64_t attachment_;
  std::shared_ptr<const void> held_;
  Instant arrived_;
  std::shared_ptr<const Snapshot> sent_;
};

void EventStreams::open(const http::ServerRequest& request, http::Exchange& exchange) {
  const Query none{request.query, {}};
  const election::Owner owner = owner_of(request);
  std::make_shared<Stream>(*this, exchange, owner, 0, std::make_shared<WaitingRoom::Place>(room_))
      ->begin(election_.submit(election::Tick{}));
}

void EventStreams::attach(http::Exchange& exchange, const election::Start& start, bool lifeline) {
  const View view = election_.submit(start);
  if (view.refused) {
    exchange.respond(http::problem(
        409, "already_attached",
        "Another request is attached, and there can be only one. Close that one first."));
    return;
  }
  const std::uint64_t attachment = view.status().attachment;
  auto guard = std::make_shared<DetachGuard>(election_, exchange, attachment, lifeline);
  latest_attachment_ = guard;
  std::make_shared<Stream>(*this, exchange, start.owner, attachment, std::move(guard))->begin(view);
}

}  // namespace leasehold::api
