#include "operator/overview.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace leasehold::operating {

Overview::Overview(const Election& election)
    : namespace_name(election.name.namespace_name),
      name(election.name.name),
      state(election.state()),
      holder(election.holder()) {
  kube::Change change = election.last_change();
  since = change.time;
  reason = std::move(change.transition.reason);
  if (!election.entries.empty()) successors = election.successors().size();
}

OrderedJson Overview::to_json() const {
  OrderedJson fields;
  fields["namespace"] = namespace_name;
  fields["name"] = name;
  fields["state"] = state;
  fields["holder"] = holder;
  fields["since"] = since == WallTime{} ? OrderedJson{} : OrderedJson(format_time(since));
  fields["reason"] = reason;
  fields["successors"] = successors ? OrderedJson(*successors) : OrderedJson{};
  return fields;
}

}  // namespace leasehold::operating
