#include "election/settings.hpp"

#include <algorithm>

#include "base/duration.hpp"
#include "base/error.hpp"

namespace leasehold::election {
namespace {

constexpr std::string_view kMarker = "_lh-";
constexpr Duration kShortestRetry = 10ms;

}  // namespace

std::string Settings::holder() const { return identity + std::string{kMarker} + suffix; }

double Settings::clock_spread() const {
  return std::min(std::chrono::duration<double>(lease_duration) / renew_deadline, 2.0);
}

std::chrono::seconds Settings::duration_to_cover(Duration span) const {
  using std::chrono::ceil, std::chrono::seconds;
  if (span >= renew_deadline) {
    return ceil<seconds>(lease_duration + ((span - renew_deadline) * clock_spread()));
  }
  // The extra second is for client-go, as in `validate`.
  const seconds least = std::max(ceil<seconds>(span * clock_spread()), ceil<seconds>(span) + 1s);
  return std::min(least, ceil<seconds>(lease_duration));
}

void Settings::validate() const {
  const auto text = format_duration;
  // Others read the duration from the record. Truncated, it would be shorter than we rely on.
  if (lease_duration % 1s != 0s) {
    throw Error("--lease-duration {} must be whole seconds, as a Lease stores it; try {}",
                text(lease_duration),
                text(std::chrono::ceil<std::chrono::seconds>(lease_duration)));
  }
  // client-go compares whole seconds, so it can start its clock up to one second early.
  if (lease_duration < renew_deadline + 1s) {
    throw Error(
        "--lease-duration {} must be at least 1s above --renew-deadline {}; raise the first or "
        "lower the second",
        text(lease_duration), text(renew_deadline));
  }
  if (retry_period < kShortestRetry) {
    throw Error("--retry-period {} would flood the API server; use at least {}", text(retry_period),
                text(kShortestRetry));
  }
  if (renew_deadline * 5 <= retry_period * 6) {
    throw Error(
        "--renew-deadline {} must be above 1.2 times --retry-period {}; raise the first or lower "
        "the second",
        text(renew_deadline), text(retry_period));
  }
  // A drain that times out releases, so every grant must have run out by then.
  if (drain_timeout < renew_deadline) {
    throw Error(
        "--drain-timeout {} would release under a live grant; use at least --renew-deadline {}",
        text(drain_timeout), text(renew_deadline));
  }
}

std::string_view plain_name(std::string_view holder) {
  const std::size_t marker = holder.rfind(kMarker);
  if (marker == std::string_view::npos) return holder;
  // client-go appends "_" and a UUID to a host name, which could itself hold the marker.
  const auto suffix = holder.substr(marker + kMarker.size());
  return suffix.empty() || suffix.find('_') != std::string_view::npos ? holder
                                                                      : holder.substr(0, marker);
}

}  // namespace leasehold::election
