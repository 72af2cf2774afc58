#include "kube/roster.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/duration.hpp"
#include "base/text.hpp"

namespace leasehold::kube {
namespace {

constexpr std::string_view kEntryPrefix = "candidate.leasehold/";
constexpr std::size_t kLongestLeaseName = 253;

// FNV-1a, because std::hash may differ between builds.
std::string digest_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

struct TextField {
  const char* name;
  std::string Entry::* member;
};
constexpr std::array<TextField, 10> kEntryTexts{{{"identity", &Entry::identity},
                                                 {"holderIdentity", &Entry::holder},
                                                 {"pod", &Entry::pod},
                                                 {"node", &Entry::node},
                                                 {"version", &Entry::version},
                                                 {"mode", &Entry::mode},
                                                 {"state", &Entry::state},
                                                 {"reason", &Entry::reason},
                                                 {"summary", &Entry::summary},
                                                 {"error", &Entry::error}}};

struct DurationField {
  const char* name;
  Duration Entry::* member;
};
constexpr std::array<DurationField, 5> kEntryDurations{
    {{"leaseDuration", &Entry::lease_duration},
     {"renewDeadline", &Entry::renew_deadline},
     {"retryPeriod", &Entry::retry_period},
     {"rideOut", &Entry::ride_out},
     {"takeOverAfter", &Entry::take_over_after}}};

std::optional<Entry> decode_entry(std::string_view key, const Json& text) {
  if (!text.is_string() || text.get_ref<const std::string&>().size() > kLongestEntry) return {};
  try {
    const Json fields = parse_json(text.get_ref<const std::string&>());
    Entry entry;
    for (const auto& [name, member] : kEntryTexts) entry.*member = text_field(fields, {name});
    for (const auto& [name, member] : kEntryDurations) {
      entry.*member = std::min(parse_duration(text_field(fields, {name})).value_or(0s),
                               limits::kLongestSetting);
    }
    entry.priority = number_field(fields, {"priority"});
    entry.fit = !bool_field(fields, {"unready"});
    entry.hears_holder = bool_field(fields, {"hearsHolder"});
    entry.since = time_field(fields, {"since"});
    entry.written = time_field(fields, {"time"});
    entry.round = {text_field(fields, {"rollCall"}), number_field(fields, {"leaseTransitions"})};
    entry.seen = parse_unsigned(text_field(fields, {"resourceVersion"})).value_or(0);
    if (entry.identity.empty() || key != key_of(entry.identity)) return {};
    return entry;
  } catch (const Error&) {
    return {};
  }
}

void for_each_entry(const Json& roster,
                    const std::function<void(const std::string&, std::optional<Entry>)>& visit) {
  const Json& annotations = field(roster, {"metadata", "annotations"});
  if (!annotations.is_object()) return;
  for (const auto& [key, text] : annotations.get_ref<const Json::object_t&>()) {
    if (key.starts_with(kEntryPrefix)) visit(key, decode_entry(key, text));
  }
}

http::Response patch_roster(Json patch, const ObjectName& roster, Connection& connection,
                            Instant deadline) {
  // Nobody reads that list here, and it would repeat every key.
  patch["metadata"]["managedFields"] = Json::array({Json::object()});
  return connection.call("patch", roster,
                         {.method = "PATCH",
                          .target = roster.path(),
                          .body = to_text(patch),
                          .content_type = "application/merge-patch+json"},
                         deadline);
}

// It is empty, and belongs to the real Lease, so that it is deleted along with that.
void create_roster(const ObjectName& roster, const std::string& lease_uid, Connection& connection,
                   Instant deadline) {
  Json object{{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}};
  Json owner = object;
  owner["name"] = roster.name.substr(0, roster.name.size() - kRosterSuffix.size());
  owner["uid"] = lease_uid;
  object["metadata"]["name"] = roster.name;
  if (!lease_uid.empty()) object["metadata"]["ownerReferences"].push_back(std::move(owner));
  try {
    connection.call("create", roster,
                    {.method = "POST", .target = roster.collection_path(), .body = to_text(object)},
                    deadline);
  } catch (const ApiError& refusal) {
    if (refusal.status != 409) throw;
  }
}

}  // namespace

Round round_of(std::string_view roll_call, std::int64_t transitions) {
  return {digest_of(roll_call), transitions};
}

std::optional<ObjectName> roster_of(const ObjectName& lease) {
  if (lease.name.size() + kRosterSuffix.size() > kLongestLeaseName) return std::nullopt;
  return {{lease.resource, lease.namespace_name, lease.name + std::string{kRosterSuffix}}};
}

std::string key_of(std::string_view identity) {
  return std::string{kEntryPrefix} + digest_of(identity);
}

std::string encode_entry(const Entry& entry) {
  OrderedJson fields;
  for (const auto& [name, member] : kEntryTexts) {
    if (!(entry.*member).empty()) fields[name] = excerpt(entry.*member);
  }
  for (const auto& [name, member] : kEntryDurations) {
    if (entry.*member > 0s) fields[name] = format_duration(entry.*member);
  }
  if (entry.priority != 0) fields["priority"] = entry.priority;
  if (!entry.fit) fields["unready"] = true;
  if (entry.hears_holder) fields["hearsHolder"] = true;
  fields["since"] = format_time(entry.since);
  fields["time"] = format_time(entry.written);
  fields["rollCall"] = entry.round.roll_call;
  fields["leaseTransitions"] = entry.round.transitions;
  fields["resourceVersion"] = std::to_string(entry.seen);
  std::string text = to_text(fields);
  for (const char* spare : {"summary", "node", "pod", "error"}) {
    if (text.size() <= kLongestEntry) break;
    if (fields.contains(spare)) fields[spare] = "...";
    text = to_text(fields);
  }
  return text;
}

std::vector<Entry> entries_in(const Json& roster) {
  std::map<std::string, Entry> by_identity;
  for_each_entry(roster, [&](const std::string&, std::optional<Entry> entry) {
    if (entry) by_identity.emplace(std::string{entry->identity}, std::move(*entry));
  });
  std::vector<Entry> entries;
  entries.reserve(by_identity.size());
  for (auto& [identity, entry] : by_identity) entries.push_back(std::move(entry));
  return entries;
}

std::vector<std::string> keys_to_prune(const Json& roster, const Entry& writer, bool sweeps) {
  enum class Worth : std::uint8_t { outdated, own, current, leader };
  std::vector<std::string> keys;
  std::multimap<Worth, std::string> least_first;
  for_each_entry(roster, [&](const std::string& key, const std::optional<Entry>& entry) {
    // One that has seen more than the writer may be a round ahead.
    const bool is_outdated = entry && entry->round != writer.round && entry->seen < writer.seen;
    if (!entry || (sweeps && is_outdated)) {
      keys.push_back(key);
      return;
    }
    // A newcomer to a full list leaves it again, or a crowd would push each other out for ever.
    Worth worth = entry->identity == writer.identity ? Worth::own : Worth::current;
    if (is_outdated) worth = Worth::outdated;
    if (entry->is(election::State::leader)) worth = Worth::leader;
    least_first.emplace(worth, key);
  });
  for (; least_first.size() > kMostEntries; least_first.erase(least_first.begin())) {
    keys.push_back(least_first.begin()->second);
  }
  return keys;
}

Json write_entry(const Entry& entry, const ObjectName& roster, const std::string& lease_uid,
                 Connection& connection, Instant deadline) {
  Json patch;
  patch["metadata"]["labels"][kRosterLabel] = "true";
  patch["metadata"]["annotations"][key_of(entry.identity)] = encode_entry(entry);
  try {
    return parse_json(patch_roster(patch, roster, connection, deadline).body);
  } catch (const ApiError& refusal) {
    if (!refusal.object_is_missing) throw;
  }
  create_roster(roster, lease_uid, connection, deadline);
  return parse_json(patch_roster(patch, roster, connection, deadline).body);
}

void remove_entries(const std::vector<std::string>& keys, const ObjectName& roster,
                    std::optional<election::Version> version, Connection& connection,
                    Instant deadline) {
  Json patch;
  if (version) patch["metadata"]["resourceVersion"] = std::to_string(*version);
  for (const std::string& key : keys) patch["metadata"]["annotations"][key] = nullptr;
  patch_roster(std::move(patch), roster, connection, deadline);
}

}  // namespace leasehold::kube
