// What the API server sends.

#include <nlohmann/json.hpp>

#include "../unit/samples.hpp"
#include "http/lines.hpp"
#include "kube/lease.hpp"
#include "kube/roster.hpp"
#include "target.hpp"

namespace leasehold::fuzz {
namespace {

void lease_can_be_written_back(const std::string& input) {
  const kube::ObjectName name = test::lease_name();
  const auto record = kube::decode_lease(parse_json(input), name);
  const election::Request request{.operation = election::Operation::acquire,
                                  .base = record,
                                  .holder = "b_lh-2",
                                  .duration = 20s,
                                  .transition = record.transition};
  const election::Record again = accepted(
      [&] { return kube::decode_lease(parse_json(kube::encode_lease(request, name)), name); });
  require(again.holder == "b_lh-2" && again.uid == record.uid && again.version == record.version);
}

void app_never_both_runs_and_has_ended(const std::string& input) {
  const auto facts = kube::decode_pod(parse_json(input), test::own_pod());
  require(!facts.view.app_runs || facts.view.ended == election::PodView::Ended::nothing);
}

std::vector<election::Version> versions_in(std::string_view stream, std::size_t piece_size) {
  std::vector<election::Version> versions;
  const auto handlers = kube::lease_handlers(test::lease_name(), [&](const election::Event& seen) {
    versions.push_back(std::get<election::Seen>(seen).version);
  });
  const auto on_line = [&](std::string_view line) { return dispatch_watch_line(line, handlers); };
  http::LineSplitter splitter;
  for (std::size_t at = 0; at < stream.size(); at += piece_size) {
    if (!splitter.feed(stream.substr(at, piece_size), on_line)) break;
  }
  return versions;
}

void watch_is_the_same_however_it_is_cut(const std::string& input) {
  const std::string stream = input + "\r\n\n";
  const auto whole = versions_in(stream, stream.size());
  require(accepted([&] { return versions_in(stream, 1 + (input.size() % 37)); }) == whole);
}

Json roster_with(std::string_view identity, const std::string& entry) {
  Json roster;
  roster["metadata"]["annotations"][kube::key_of(identity)] = entry;
  return roster;
}

void entry_is_pruned_or_can_be_written_back(const std::string& input) {
  const Json roster = roster_with("a", input);
  const auto entries = accepted([&] { return kube::entries_in(roster); });
  require(entries.size() +
              accepted([&] { return kube::keys_to_prune(roster, {}, false); }).size() ==
          1);
  if (entries.empty()) throw Error("the entry is spoilt");
  const std::string text = kube::encode_entry(entries.front());
  const auto again = kube::entries_in(roster_with("a", text));
  require(again.empty() ? text.size() > kube::kLongestEntry
                        : again.front().round == entries.front().round &&
                              again.front().retry_period == entries.front().retry_period);
}

}  // namespace

std::vector<Target> kube_targets() {
  Json released = parse_json(test::kLease);
  released["spec"].erase("holderIdentity");
  Json annotated = released;
  annotated["metadata"]["annotations"].update({{"leasehold/history", R"({"changes":[{"to":"a"}]})"},
                                               {"leasehold/priorities", "9,5"},
                                               {"leasehold/holder-priority", "-1 a_lh-1"}});
  Json exited = parse_json(test::kPod);
  exited["spec"]["containers"][0]["env"] =
      R"([{"name":"LEASEHOLD_URL","value":"http://127.0.0.1:4040"}])"_json;
  exited["status"]["containerStatuses"][0]["state"] = R"({"terminated":{"reason":"Error"}})"_json;
  const auto event = [](const char* type) {
    return fmt::format(R"({{"type":"{}","object":{}}})", type, test::kLease);
  };
  const kube::Entry entry{.identity = "a",
                          .holder = "a_lh-1",
                          .priority = -1,
                          .fit = false,
                          .state = "candidate",
                          .hears_holder = true,
                          .retry_period = 2s,
                          .round = kube::round_of("now", 3),
                          .seen = 17};
  return {
      {"lease", {test::kLease, to_text(released), to_text(annotated)}, lease_can_be_written_back},
      {"entry", {kube::encode_entry(entry)}, entry_is_pruned_or_can_be_written_back},
      {"pod", {test::kPod, to_text(exited)}, app_never_both_runs_and_has_ended},
      {"watch",
       {event("MODIFIED"), event("BOOKMARK") + "\n" + event("DELETED"),
        R"({"type":"ERROR","object":{"code":410}})"},
       watch_is_the_same_however_it_is_cut},
  };
}

}  // namespace leasehold::fuzz
