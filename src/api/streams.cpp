#include "api/query.hpp"
#include "api/routes.hpp"
#include "api/telling.hpp"

namespace leasehold::api {
namespace {

constexpr const char* kEventStream = "text/event-stream";
constexpr Duration kKeepAlive = 10s;

// Tells the election when an attachment ends, even if its stream never started.
class Attachment {
 public:
  Attachment(Election& election, http::Peer& peer, std::uint64_t number, bool lifeline)
      : election_(election), peer_(peer), number_(number), lifeline_(lifeline) {}
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() {
    election_.submit(election::Detached{number_, lifeline_ && peer_.has_closed()});
    ended->fire();
  }

  const std::shared_ptr<Signal> ended = std::make_shared<Signal>();

 private:
  Election& election_;
  http::Peer& peer_;
  std::uint64_t number_;
  bool lifeline_;
};

}  // namespace

http::Answer Routes::get_events(const http::Incoming& request) {
  const Query none{request.parameters, {}};
  return {.content_type = kEventStream,
          .stream = [this, place = std::make_shared<WaitingRoom::Place>(room_),
                     socket = request.peer.socket(), arrived = BootClock::now(),
                     owner = owner_of(request)](const http::Send& send) {
            send_events(send, socket, arrived, owner, 0);
          }};
}

// It takes no place in the waiting room, so that a crowd can't keep the app out.
http::Answer Routes::attach(const http::Incoming& request, const election::Start& start,
                            bool lifeline) {
  const std::scoped_lock lock{attachment_mutex_};
  const View view = election_.submit(start);
  if (view.refused) {
    return http::problem(409, "already_attached", "another request is attached; close it first");
  }
  const std::uint64_t number = view.status().attachment;
  auto attachment = std::make_shared<Attachment>(election_, request.peer, number, lifeline);
  attachment_ended_ = attachment->ended;
  return {.content_type = kEventStream,
          .stream = [this, attachment, number, socket = request.peer.socket(), arrived = view.now,
                     owner = start.owner](const http::Send& send) {
            send_events(send, socket, arrived, owner, number);
          }};
}

void Routes::send_events(const http::Send& send, int socket, Instant arrived,
                         const election::Owner& owner, std::uint64_t attachment) {
  // Without a Lease there are no renewals, yet the app's grant must be kept fresh.
  const bool repeats = formatter_.settings().mode == election::Mode::disabled;
  const Duration pause = repeats ? formatter_.settings().retry_period : kKeepAlive;
  const auto is_detached = [&](const View& view) {
    return attachment != 0 && view.status().attachment != attachment;
  };
  const auto has_moved_on = [&](const View& view) {
    return is_detached(view) && view.status().leading();
  };
  const auto via = attachment == 0 ? election::Via::request : election::Via::attachment;
  const auto reader = [&](const View& view) {
    return attachment == 0 || is_detached(view) ? Reader::app : Reader::attached_app;
  };
  std::shared_ptr<const Snapshot> sent;
  const auto is_news = [&](const View& view) {
    return !sent || view.snapshot->revision != sent->revision ||
           view.status().valid_until != sent->status.valid_until ||
           (attachment != 0 && view.status().held_until != sent->status.held_until);
  };
  const auto is_over = [&](const View& view) { return is_news(view) || is_detached(view); };

  View view = election_.submit(election::Tick{});
  // A client that has gone must not count as told.
  while (!poll_until(socket, POLLRDHUP, kLongAgo)) {
    if (has_moved_on(view)) return;
    std::string event = ": keep-alive\n\n";
    if (repeats || is_over(view)) {
      view = tell(election_, std::move(view), owner, via);
      sent = view.snapshot;
      event = fmt::format("data: {}\n\n", formatter_.status_json(view, arrived, reader(view)));
    }
    if (has_moved_on(view) || !send(event) || view.snapshot->closing || is_detached(view)) return;
    view = await(election_, view, {view.now + pause, socket, true, is_over});
  }
}

}  // namespace leasehold::api
