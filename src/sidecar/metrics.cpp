#include "sidecar/metrics.hpp"

#include <fmt/format.h>

namespace leasehold::sidecar {
namespace {

using election::Outcome;

double seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format(R"(,{}=")", name);
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

}  // namespace

class Metrics::Page {
 public:
  explicit Page(std::string lease) : lease_(std::move(lease)) {}

  Page& family(const char* name, const char* type, const char* help) {
    family_ = name;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }
  template <typename Number>
  void sample(Number value, std::string_view labels = "", std::string_view suffix = "") {
    text += fmt::format("{}{}{{lease=\"{}\"{}}} {}\n", family_, suffix, lease_, labels, value);
  }

  std::string text;

 private:
  std::string lease_;
  const char* family_ = "";
};

void Metrics::count_notice(const election::Notice& notice) {
  const std::scoped_lock lock{mutex_};
  if (notice.kind == election::Notice::Kind::term_began) ++counts_.terms_started;
  if (notice.kind == election::Notice::Kind::term_ended) {
    ++counts_.terms_ended.at(static_cast<int>(notice.reason));
  }
}

void Metrics::count_reply(election::Operation operation, Outcome outcome, Duration took) {
  const std::scoped_lock lock{mutex_};
  Requests& requests = counts_.requests.at(static_cast<int>(operation));
  ++requests.count;
  requests.time += took;
  for (std::size_t bucket = 0; bucket < kBuckets.size(); ++bucket) {
    if (took <= kBuckets.at(bucket)) ++requests.within.at(bucket);
  }
  if (outcome == Outcome::conflict) ++counts_.conflicts;
  // The admission fence is expected to say "not yet".
  const bool is_refused = outcome == Outcome::refused && operation != election::Operation::admit;
  if (is_refused || outcome == Outcome::unknown) ++requests.errors;
}

void Metrics::count_watch(bool failed) {
  const std::scoped_lock lock{mutex_};
  ++(failed ? counts_.watch_errors : counts_.watches_opened);
}

std::string Metrics::render(const api::View& view, const api::StatusFormatter& formatter,
                            const api::AppApi& app_api, const Log& log) {
  std::unique_lock lock{mutex_};
  const Counts counts = counts_;
  lock.unlock();
  const election::Status& status = view.status();
  Page page{lease_.name.empty() ? "" : lease_.text()};

  page.family("leader_election_master_status", "gauge", "1 while this pod leads, as in client-go.");
  page.text += fmt::format("leader_election_master_status{{name=\"{}\"}} {:d}\n", lease_.name,
                           status.leading());
  page.family("leasehold_build_info", "gauge", "The version, as a label.")
      .sample(1, label("version", LEASEHOLD_VERSION));
  page.family("leasehold_state", "gauge", "1 for the present state, 0 for the others.");
  for (const std::string_view state : election::kStateNames) {
    page.sample(state == name_of(status.role.state) ? 1 : 0, label("state", state));
  }
  page.family("leasehold_validity_seconds", "gauge",
              "Time until the term lapses without a renewal.")
      .sample(seconds(formatter.valid_for(view)));
  page.family("leasehold_drain_age_seconds", "gauge", "How long the present drain has lasted.")
      .sample(seconds(view.now - std::min(status.draining_since, view.now)));
  page.family("leasehold_admission_fence_failing", "gauge",
              "1 while this pod holds the Lease and finds the admission fence not in force.")
      .sample(status.fence_is_failing ? 1 : 0);
  page.family("leasehold_paused", "gauge", "1 while the election is paused.")
      .sample(status.paused ? 1 : 0);
  if (formatter.settings().ride_out.is_on()) render_ride(page, view);
  page.family("leasehold_terms_started_total", "counter", "Terms begun.")
      .sample(counts.terms_started);
  page.family("leasehold_terms_ended_total", "counter", "Terms ended, by reason.");
  for (auto reason = static_cast<std::size_t>(election::Reason::stop_requested);
       reason < counts.terms_ended.size(); ++reason) {
    page.sample(counts.terms_ended.at(reason), label("reason", election::kReasonNames.at(reason)));
  }
  render_requests(page, counts);
  page.family("leasehold_fence_answers_total", "counter", "Answers to GET /fence.");
  for (std::size_t verdict = 0; verdict < api::kVerdictNames.size(); ++verdict) {
    page.sample(app_api.fence_answers(verdict), label("answer", api::kVerdictNames.at(verdict)));
  }
  page.family("leasehold_waiting_clients", "gauge", "Open long-polls and streams.")
      .sample(app_api.waiting());
  page.family("leasehold_log_lines_dropped_total", "counter", "Lines lost to a blocked stderr.")
      .sample(log.dropped());
  return std::move(page.text);
}

void Metrics::render_ride(Page& page, const api::View& view) {
  const election::RideStatus& ride = view.status().ride;
  page.family("leasehold_riding_out", "gauge",
              "1 while this pod keeps the Lease on its deputies' word.")
      .sample(ride.is_riding ? 1 : 0);
  page.family("leasehold_ride_out_remaining_seconds", "gauge", "For how much longer it can do so.")
      .sample(seconds(ride.time_left(view.now)));
  page.family("leasehold_deputies", "gauge", "How many deputies the holder has.")
      .sample(ride.deputies.size());
  page.family("leasehold_deputy_info", "gauge", "Each deputy's identity, as a label.");
  for (const std::string& deputy : ride.deputies) page.sample(1, label("deputy", deputy));
}

void Metrics::render_requests(Page& page, const Counts& counts) {
  const auto operation = [](std::size_t index) {
    return label("operation", election::kOperationNames.at(index));
  };
  page.family("leasehold_api_request_duration_seconds", "histogram", "Requests for the Lease.");
  for (std::size_t index = 0; index < counts.requests.size(); ++index) {
    const Requests& requests = counts.requests.at(index);
    for (std::size_t bucket = 0; bucket < kBuckets.size(); ++bucket) {
      page.sample(requests.within.at(bucket),
                  operation(index) + label("le", fmt::to_string(seconds(kBuckets.at(bucket)))),
                  "_bucket");
    }
    page.sample(requests.count, operation(index) + label("le", "+Inf"), "_bucket");
    page.sample(seconds(requests.time), operation(index), "_sum");
    page.sample(requests.count, operation(index), "_count");
  }
  page.family("leasehold_api_errors_total", "counter", "Failed requests for the Lease.");
  for (std::size_t index = 0; index < counts.requests.size(); ++index) {
    page.sample(counts.requests.at(index).errors, operation(index));
  }
  page.sample(counts.watch_errors, label("operation", "watch"));
  page.family("leasehold_api_conflicts_total", "counter", "Writes that another write came before.")
      .sample(counts.conflicts);
  page.family("leasehold_watch_restarts_total", "counter", "Watches opened after the first.")
      .sample(std::max<std::uint64_t>(counts.watches_opened, 1) - 1);
}

}  // namespace leasehold::sidecar
