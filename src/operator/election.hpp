#pragma once

#include <string>
#include <vector>

#include "kube/history.hpp"
#include "kube/roster.hpp"
#include "operator/cluster.hpp"

namespace leasehold::operating {

// What a Lease and its list of candidates say. Pointers into it last until it changes.
struct Election {
  kube::ObjectName name;
  election::Record lease;
  std::vector<kube::Entry> entries;
  election::Version called_at = 0;  // the version that our roll call made, if we held one

  [[nodiscard]] const Json& document() const;
  [[nodiscard]] std::string holder() const;
  [[nodiscard]] bool has_foreign_holder() const;
  [[nodiscard]] std::string pause_note() const;
  // The last release wrote no history.
  [[nodiscard]] bool has_older_holder() const;
  // By this machine's clock, unless the holder has just answered.
  [[nodiscard]] bool has_expired() const;
  [[nodiscard]] Duration time_since_renewal() const;
  [[nodiscard]] std::vector<kube::Change> history() const;
  [[nodiscard]] kube::Change last_change() const;
  // leading, draining, settling, paused, expired or free.
  [[nodiscard]] const char* state() const;

  [[nodiscard]] const kube::Entry* entry_of(std::string_view identity) const;
  // That of the very process that holds the Lease.
  [[nodiscard]] const kube::Entry* holder_entry() const;
  // It answered our roll call. Without one, it has missed none that it had time to answer.
  [[nodiscard]] bool is_present(const kube::Entry& entry) const;
  // Why the pod could not take over, or nothing if it could.
  [[nodiscard]] std::string obstacle(const kube::Entry& entry) const;
  // The pods other than the holder that could, the likeliest first.
  [[nodiscard]] std::vector<const kube::Entry*> successors() const;
};

// A sidecar of any version holds it, or has held it.
bool is_election(const Json& lease);
// The Lease alone. Throws Error if there is none.
Election read_lease(Cluster& cluster, const std::string& name);
// The Lease and the stored entries. Throws Refusal if no sidecar has ever used it.
Election read_election(Cluster& cluster, const std::string& name);
Json annotation_patch(const char* key, const Json& value);

// Has every live sidecar write its entry again, and reads the election anew. It returns once all
// that are listed have answered, and `wanted` too, or `wait` after their turns.
void call_roll(Cluster& cluster, Election& election, Duration wait, std::string_view wanted = {});
// The same, but it returns once these pods have answered.
void call_and_await(Cluster& cluster, Election& election, Duration wait,
                    const std::vector<std::string>& awaited);

// What to do about a sidecar that can't list itself.
std::string advice_on_listing(const Election& election);

}  // namespace leasehold::operating
