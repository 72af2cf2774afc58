#include "kube/history.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kube/annotation.hpp"

namespace leasehold::kube {
namespace {

constexpr std::size_t kLongestHistory = 8;

void append(std::vector<Change>& history, Change change) {
  if (history.size() == kLongestHistory) history.erase(history.begin());
  history.push_back(std::move(change));
}

Change decode_change(const Json& fields) {
  return {.transition = {.from = excerpt(text_field(fields, {"from"})),
                         .to = excerpt(text_field(fields, {"to"})),
                         .reason = excerpt(text_field(fields, {"reason"}))},
          .time = time_field(fields, {"time"})};
}

OrderedJson encode_change(const Change& change) {
  return {{"from", excerpt(change.transition.from)},
          {"to", change.transition.to},
          {"reason", change.transition.reason},
          {"time", format_time(change.time)}};
}

}  // namespace

std::optional<election::Transition> last_transition_of(const Json& lease) {
  const std::string text = annotation(lease, kLastTransition);
  if (text.empty()) return std::nullopt;
  try {
    return decode_change(parse_json(text)).transition;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Change> history_of(const Json& lease) {
  try {
    const std::string text = annotation(lease, kHistory);
    const Json fields = text.empty() ? Json{} : parse_json(text);
    std::vector<Change> history;
    for (const Json& entry : list_field(fields, {"changes"})) append(history, decode_change(entry));
    return history;
  } catch (const Error&) {
    return {};
  }
}

void record_change(Json& lease, const Change& change) {
  Json& annotations = lease["metadata"]["annotations"];
  annotations[kLastTransition] = to_text(encode_change(change));
  if (change.transition.to.empty()) return;  // the next holder repeats the reason for a release

  std::vector<Change> history = history_of(lease);
  append(history, change);
  OrderedJson entries = OrderedJson::array();
  for (const Change& each : history) entries.push_back(encode_change(each));
  annotations[kHistory] = to_text(OrderedJson{{"changes", std::move(entries)}});
}

}  // namespace leasehold::kube
