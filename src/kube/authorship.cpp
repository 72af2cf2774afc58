#include "kube/authorship.hpp"

#include <nlohmann/json.hpp>

#include "base/json_search.hpp"
#include "election/settings.hpp"

namespace leasehold::kube {
namespace {

using election::Author;

// The server's times are cut to whole seconds. Nanoseconds could not count to every date.
constexpr std::chrono::seconds kFreshRelease{1};

bool manages(const Json& entry, std::string_view spec_field) {
  return !field(entry, {"fieldsV1", "f:spec", spec_field}).is_null();
}

bool is_tracked(const Json& lease) {
  return !list_field(lease, {"metadata", "managedFields"}).empty();
}

// Every write of an elector changes renewTime.
const Json& last_writer(const Json& lease) {
  return find_in(lease, {"metadata", "managedFields"},
                 [](const Json& entry) { return manages(entry, "f:renewTime"); });
}

// client-go's release is told from a copy of one by its time alone, so a doubtful one is `unknown`.
Author author_of_release(const Json& lease, const Json& writer) {
  if (!manages(writer, "f:holderIdentity") || !manages(writer, "f:leaseDurationSeconds")) {
    return Author::tool;
  }
  if (text_field(writer, {"manager"}) == kFieldManager) return Author::leasehold;

  // It sets both times, and the same program counted the transition when it took the Lease.
  const WallTime released = time_field(lease, {"spec", "renewTime"});
  if (released != time_field(lease, {"spec", "acquireTime"}) ||
      !manages(writer, "f:leaseTransitions")) {
    return Author::tool;
  }
  const auto lag =
      time_field(writer, {"time"}) - std::chrono::floor<std::chrono::seconds>(released);
  return std::chrono::abs(lag) <= kFreshRelease ? Author::other_elector : Author::unknown;
}

}  // namespace

Author author_of(const Json& lease) {
  if (!is_tracked(lease)) return Author::unknown;
  const Json& writer = last_writer(lease);
  if (writer.is_null()) return Author::tool;
  const std::string holder = text_field(lease, {"spec", "holderIdentity"});
  // A restore may bring the list back too. But the server notes the write that creates a Lease just
  // before it stamps the creation, and a new second may begin in between.
  const WallTime written = time_of_write(lease);
  const std::chrono::seconds slack = holder.empty() ? 0s : 1s;
  if (written + slack < time_field(lease, {"metadata", "creationTimestamp"})) return Author::tool;

  if (holder.empty()) return author_of_release(lease, writer);
  // It may also have changed only a label, or have come just before the renewal.
  const auto may_be_later_edit = [&](const Json& entry) {
    return &entry != &writer && time_field(entry, {"time"}) >= written &&
           (manages(entry, "f:holderIdentity") || manages(entry, "f:leaseDurationSeconds"));
  };
  if (!find_in(lease, {"metadata", "managedFields"}, may_be_later_edit).is_null()) {
    return Author::unknown;
  }
  const bool by_leasehold = text_field(writer, {"manager"}) == kFieldManager;
  if (by_leasehold != election::is_leasehold(holder)) return Author::tool;
  return by_leasehold ? Author::leasehold : Author::unknown;
}

WallTime time_of_write(const Json& lease) { return time_field(last_writer(lease), {"time"}); }

// The server keeps a list that is left out. But once the list is empty, as after `kubectl replace`
// with no spec, it notes nothing more until it is given one again.
void keep_tracking_authors(Json& lease) {
  const bool was_tracked = is_tracked(lease);
  lease["metadata"].erase("managedFields");
  if (was_tracked) return;
  lease["metadata"]["managedFields"] = Json::array({{{"manager", kFieldManager},
                                                     {"operation", "Update"},
                                                     {"apiVersion", "coordination.k8s.io/v1"},
                                                     {"fieldsType", "FieldsV1"},
                                                     {"fieldsV1", {{"f:spec", Json::object()}}}}});
}

}  // namespace leasehold::kube
