#include "election/app.hpp"

#include <limits>

namespace leasehold::election {
namespace {

constexpr Token kAnyTerm = std::numeric_limits<Token>::max();

}  // namespace

App::App(const Settings& settings, Instant now)
    : manual_(settings.manual),
      watches_pod_(settings.watches_pod),
      withdrawn_(settings.manual || settings.memory.withdrawn ? Reason::not_started : Reason::none),
      heartbeat_(settings.heartbeat, now),
      grants_(settings, now) {}

void App::hear(Instant now, const Heard& heard) {
  heartbeat_.hear(now, heard);
  if (heard.via == Via::name_poll) grants_.note_name_poll(now, heard.owner);
}

void App::tell(Instant now, const Telling& telling, Instant until) {
  Via via = telling.via;
  if (via == Via::heartbeat) {
    via = heartbeat_.is_promised_by(telling.owner) ? Via::attachment : Via::request;
  }
  if (via == Via::attachment && attached_ != telling.owner) via = Via::request;
  grants_.give(now, telling.owner, via, telling.token, until);
}

bool App::start(Instant now, const Start& start) {
  if (start.attach && attached_) return false;
  manual_ = true;
  withdrawn_ = Reason::none;
  if (start.attach) {
    attached_ = start.owner;
    ++attachments_;
    heartbeat_.attach(now, start.owner, start.heartbeat);
  } else {
    heartbeat_.hear(now, start.owner);
    if (start.heartbeat) heartbeat_.promise(*start.heartbeat);
  }
  return true;
}

bool App::stop(Instant now, const Stop& stop, bool is_leading) {
  heartbeat_.hear(now, stop.owner);
  const bool is_attached = attached_ == stop.owner;
  // A late confirmation of an old term says nothing of the work begun since, and ends no term.
  const Token token = stop.token.value_or(kAnyTerm);
  grants_.confirm(spoken_for_by(stop.owner), token);
  if (token < (is_attached ? grants_.told(stop.owner) : grants_.told())) {
    // An app that attached since may never have heard of that term, and so can never confirm it.
    if (is_attached) grants_.stop_relying_on_earlier(stop.owner);
    return false;
  }

  // An attached app decides for itself whether it campaigns.
  if (attached_ && !stop.owner.may_be(*attached_)) return true;
  // This may be its answer to a drain, sent with another HTTP client, and no other will come.
  if (attached_ && !is_leading) grants_.stop_relying_on(*attached_);
  if (!stop.rejoin.value_or(!manual_)) {
    withdrawn_ = Reason::stop_requested;
    end_attachment(false);
  }
  return true;
}

void App::detach(const Detached& detached) {
  if (detached.attachment != attachment()) return;
  end_attachment(detached.app_is_dead);
  withdrawn_ = Reason::app_down;
}

bool App::see_pod(const PodView& pod) {
  const bool restarted = pod_ && pod.restarts != pod_->restarts;
  pod_ = pod;
  if (restarted || !pod.app_runs) grants_.stop_relying_on_anyone();
  // Any other exit proves nothing: the status lags, and the next instance may already hold a grant.
  if (pod.ended == PodView::Ended::everything) grants_.confirm_all();
  // We can't see which container asks. A second program, or one still attached, may be elsewhere.
  if (const auto sole = grants_.sole_owner();
      pod.ended == PodView::Ended::app && sole && sole != attached_) {
    grants_.confirm(*sole, kAnyTerm);
  }
  return restarted;
}

void App::shut_down(Instant now, const Shutdown& shutdown) {
  // Only a deletion that we have already seen is known to have come before the signal.
  const bool is_ordered =
      shutdown.may_be_kubelet && pod_ && pod_->deleting && pod_->sidecar_stops_last;
  // Somebody else may have sent it after all, and an attached app is plainly still there.
  if (is_ordered && !will_confirm(now)) grants_.end_all_by(now + kAppOutlivesSignal);
  shutting_down_ = true;
}

std::optional<App::Objection> App::against_leading(Instant now) const {
  if (shutting_down_) return {{Reason::shutdown, Awaiting::exit}};
  if (watches_pod_ && !pod_) return {{Reason::not_started, Awaiting::pod}};
  if (pod_ && !pod_->app_runs) return {{Reason::app_down, Awaiting::app}};
  if (withdrawn_ != Reason::none) return {{withdrawn_, Awaiting::start}};
  if (now >= heartbeat_due()) return {{Reason::app_down, Awaiting::heartbeat}};
  return std::nullopt;
}

std::optional<App::Objection> App::against_beginning(Instant now) const {
  if (pod_ && pod_->deleting) return {{Reason::shutdown, Awaiting::exit}};
  return against_leading(now);
}

bool App::will_confirm(Instant now) const {
  const auto attached = live_attachment(now);
  return attached && grants_.relies_on(*attached);
}

std::optional<Owner> App::live_attachment(Instant now) const {
  return now < heartbeat_due() ? attached_ : std::nullopt;
}

// A caller that has never been granted anything, such as a preStop hook, stands in for the app. It
// can't if there are several, or if the app has a name or an attachment to speak with.
Owner App::spoken_for_by(const Owner& caller) const {
  const auto sole = grants_.sole_owner();
  const bool stands_in = sole && !attached_ && caller.may_be(*sole) && grants_.told(caller) == 0;
  return stands_in ? *sole : caller;
}

void App::end_attachment(bool owner_is_dead) {
  if (attached_) grants_.end_attachment(*attached_, owner_is_dead);
  attached_.reset();
  heartbeat_.detach();
}

}  // namespace leasehold::election
