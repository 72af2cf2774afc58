#include "kube/fence.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "kube/annotation.hpp"
#include "kube/outcome.hpp"

namespace leasehold::kube {
namespace {

using election::Outcome;

constexpr const char* kFenceHolder = "leasehold/holder";
constexpr const char* kFenceVersion = "leasehold/lease-version";
// How the policy refuses every dry run on the ServiceAccount, followed by its resourceVersion.
constexpr std::string_view kFenceSees = "the admission fence sees version ";

class Fence {
 public:
  Fence(const ObjectName& name, Connection& connection, Instant deadline)
      : name_(name),
        connection_(connection),
        deadline_(deadline),
        account_(parse_json(connection.call("get", name, {.target = name.path()}, deadline).body)) {
  }

  // An empty holder is noted too, which is not the same as no note.
  [[nodiscard]] bool names(const std::string& holder) const {
    return field(account_, {"metadata", "annotations", kFenceHolder}) == holder;
  }
  [[nodiscard]] bool is_before(election::Version version) const {
    return parse_unsigned(annotation(account_, kFenceVersion)).value_or(0) < version;
  }

  // It carries the resourceVersion that we read, so it fails if another pod has written since.
  void write(const FenceNote& note) {
    account_["metadata"]["annotations"][kFenceHolder] = note.holder;
    account_["metadata"]["annotations"][kFenceVersion] = std::to_string(note.version);
    account_ = parse_json(put("").body);
  }

  // Only a refusal shows that a policy is there at all.
  election::Replied probe() {
    try {
      put("?dryRun=All");
    } catch (const ApiError& refusal) {
      const auto says = [&](const auto& text) {
        return refusal.body.find(text) != std::string::npos;
      };
      if (!says(kFenceSees)) throw;
      if (says(fmt::format("{}{};", kFenceSees, version_of(account_)))) return {Outcome::done};
      return {.outcome = Outcome::refused,
              .error = "the admission fence has yet to see that this pod holds the Lease"};
    }
    return {.outcome = Outcome::refused,
            .error =
                "the admission fence is not in force for this account: install the chart's "
                "policy and binding, or remove --admission-fence"};
  }

 private:
  http::Response put(std::string_view query) {
    return connection_.call(
        "update", name_,
        {.method = "PUT", .target = name_.path() + std::string{query}, .body = to_text(account_)},
        deadline_);
  }

  const ObjectName& name_;
  Connection& connection_;
  Instant deadline_;
  Json account_;
};

}  // namespace

ObjectName fence_of(const ObjectName& lease) {
  return {&kServiceAccounts, lease.namespace_name, lease.name + ".leasehold-fence"};
}

election::Replied claim_fence(const FenceNote& note, const ObjectName& fence,
                              Connection& connection, Instant deadline,
                              const std::function<bool()>& still_holds) {
  return outcome_of(connection, [&]() -> election::Replied {
    try {
      Fence current{fence, connection, deadline};
      // What we have read predates the next holder's note, so our write can't replace that note.
      if (!still_holds()) throw Error("the Lease ran out before the admission fence was read");
      // Even over our own name, so that a late note of our last release can't replace it.
      if (!current.names(note.holder) || current.is_before(note.version)) current.write(note);
      return current.probe();
    } catch (const ApiError& refusal) {
      if (!refusal.object_is_missing) throw;
      return {.outcome = Outcome::refused,
              .error = fmt::format("the admission fence is not in force: its ServiceAccount {} "
                                   "is missing; install the chart, or remove --admission-fence",
                                   fence.text())};
    }
  });
}

void update_fence(const FenceNote& note, const ObjectName& fence, Connection& connection,
                  Instant deadline) {
  Fence current{fence, connection, deadline};
  if (!current.names(note.holder) && current.is_before(note.version)) current.write(note);
}

}  // namespace leasehold::kube
