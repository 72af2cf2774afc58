#include "election/app.hpp"

namespace leasehold::election {

App::App(const Settings& settings, Instant now)
    : manual_(settings.manual),
      watches_pod_(settings.watches_pod),
      withdrawn_(settings.manual || settings.memory.withdrawn ? Reason::not_started : Reason::none),
      active_(settings.resumed),  // the earlier process may have told it anything
      told_(settings.memory.told_token),
      heartbeat_(settings.heartbeat),
      heard_at_(now) {}

void App::hear(Instant now, int polls) {
  heard_at_ = now;
  open_polls_ += polls;
}

void App::tell(Token token) {
  active_ = true;
  told_ = token;
  told_attachment_ = attachment();
  told_instance_lost_ = false;
}

bool App::start(Instant now, const Start& start) {
  if (start.attach && attached_) return false;
  heard_at_ = now;
  manual_ = true;
  withdrawn_ = Reason::none;
  if (start.attach) {
    attached_ = true;
    ++attachments_;
    attached_heartbeat_ = start.heartbeat;
  } else if (start.heartbeat) {
    heartbeat_ = *start.heartbeat;
  }
  return true;
}

bool App::stop(Instant now, const Stop& stop) {
  heard_at_ = now;
  // A late confirmation of an old term says nothing of the work begun since.
  if (stop.token && *stop.token < told_) {
    // An app that attached since may never have heard of that term, and so can never confirm it.
    if (attachment() != told_attachment_) told_instance_lost_ = true;
    return false;
  }
  deactivate();
  if (!stop.rejoin.value_or(!manual_)) {
    withdrawn_ = Reason::stop_requested;
    end_attachment();
  }
  return true;
}

void App::detach(const Detached& detached) {
  if (detached.attachment != attachment()) return;
  end_attachment();
  withdrawn_ = Reason::app_down;
  told_instance_lost_ = true;
  if (detached.app_is_dead) deactivate();
}

bool App::see_pod(const PodView& pod) {
  const bool restarted = pod_ && pod.restarts != pod_->restarts;
  pod_ = pod;
  if (restarted || pod.app != PodView::App::running) told_instance_lost_ = true;
  // Any other exit proves nothing: the status lags, and the next instance may already hold a grant.
  if (pod.app == PodView::App::finished) deactivate();
  return restarted;
}

std::optional<App::Objection> App::against_leading(Instant now) const {
  if (shutting_down_) return {{Reason::shutdown, Awaiting::exit}};
  if (watches_pod_ && !pod_) return {{Reason::not_started, Awaiting::pod}};
  if (pod_ && pod_->app != PodView::App::running) return {{Reason::app_down, Awaiting::app}};
  if (withdrawn_ != Reason::none) return {{withdrawn_, Awaiting::start}};
  if (now >= heartbeat_due()) return {{Reason::app_down, Awaiting::heartbeat}};
  return std::nullopt;
}

std::optional<App::Objection> App::against_beginning(Instant now) const {
  if (pod_ && pod_->deleting) return {{Reason::shutdown, Awaiting::exit}};
  return against_leading(now);
}

bool App::will_confirm(Instant now) const {
  return attached_ && !told_instance_lost_ && now < heartbeat_due();
}

Instant App::heartbeat_due() const {
  const Duration promised = attached_heartbeat_.value_or(heartbeat_);
  return promised == 0s || open_polls_ > 0 ? kNever : heard_at_ + promised;
}

void App::end_attachment() {
  attached_ = false;
  attached_heartbeat_.reset();
}

}  // namespace leasehold::election
