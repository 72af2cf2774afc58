#include "kube/watch.hpp"

#include <nlohmann/json.hpp>

#include "base/backoff.hpp"
#include "base/text.hpp"
#include "http/coding.hpp"

namespace leasehold::kube {
namespace {

constexpr int kGone = 410;
constexpr int kMostTimeouts = 3;

}  // namespace

Watch::Watch(Credentials& credentials, ObjectName object, Timing timing, Handlers handlers)
    : connection_(credentials, &replace_),
      object_(std::move(object)),
      selection_(object_.collection_path() +
                 "?fieldSelector=" + http::escape("metadata.name=" + object_.name)),
      timing_(timing),
      handlers_(std::move(handlers)),
      timeout_(timing.request_timeout) {}

void Watch::run() {
  Backoff backoff{timing_.longest_backoff};
  while (true) {
    opened_at_ = kNever;
    std::string error;
    Duration retry_after{};
    try {
      watch(list());
    } catch (const ApiError& refusal) {
      if (refusal.status != kGone) error = refusal.what();
      retry_after = std::min(refusal.retry_after, timing_.longest_retry_after);
    } catch (const Error& failure) {
      error = failure.what();
      // The first try is short, in case the server hangs. It may only be slow, though.
      timeout_ =
          std::min(timeout_ + timing_.request_timeout, kMostTimeouts * timing_.request_timeout);
    }

    // Every watch ends some day. Only one that can't be kept open is trouble.
    const Instant now = BootClock::now();
    if (replace_.raised() || opened_at_ < now - timing_.longest_backoff) {
      backoff.reset();
      timeout_ = timing_.request_timeout;
    } else {
      if (!error.empty()) handlers_.on_health(error);
      (void)replace_.wait(now + std::max(backoff.next(), retry_after));
    }
    if (replace_.raised()) connection_.close();
    replace_.lower();
  }
}

std::uint64_t Watch::list() {
  const auto reply =
      connection_.call("list", object_, {.target = selection_}, BootClock::now() + timeout_);
  Json listed;
  const std::uint64_t version = blaming("cannot use the API server's list", [&] {
    listed = parse_json(reply.body);
    if (!listed.contains("items")) throw Error("it has no items");
    return version_of(listed);
  });
  if (list_field(listed, {"items"}).empty()) {
    handlers_.on_object(nullptr, version, false);
  } else {
    Json& object = listed["items"].front();
    const std::uint64_t own_version = version_of(object);
    handlers_.on_object(std::move(object), own_version, false);
  }
  return version;
}

void Watch::watch(std::uint64_t from) {
  connection_.call(
      "watch", object_,
      {.target = fmt::format("{}&watch=true&allowWatchBookmarks=true&resourceVersion={}",
                             selection_, from)},
      BootClock::now() + timeout_,
      [&](std::string_view line) { return dispatch_watch_line(line, handlers_); },
      [&] {
        opened_at_ = BootClock::now();
        handlers_.on_health("");
      });
}

bool dispatch_watch_line(std::string_view line, const Watch::Handlers& handlers) {
  return read_watch_line(line, [&](Json&& object, std::uint64_t version, bool is_deleted) {
    if (is_deleted) object = nullptr;
    handlers.on_object(std::move(object), version, true);
  });
}

bool read_watch_line(std::string_view line, const ChangeHandler& on_change) {
  if (trim(line).empty()) return true;
  Json event = parse_json(line);
  const std::string type = text_field(event, {"type"});
  Json& object = event["object"];
  if (type == "ERROR") {
    if (number_field(object, {"code"}) == kGone) return false;
    throw Error("the watch failed: {}", excerpt(text_field(object, {"message"})));
  }
  const std::uint64_t version = version_of(object);
  if (type == "ADDED" || type == "MODIFIED" || type == "DELETED") {
    on_change(std::move(object), version, type == "DELETED");
  } else if (type != "BOOKMARK") {
    throw Error("a watch event has the unknown type {}", quote(excerpt(type)));
  }
  return true;
}

}  // namespace leasehold::kube
