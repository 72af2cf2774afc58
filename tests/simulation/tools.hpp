#pragma once

#include <array>

#include "random.hpp"
#include "store.hpp"

// What deploy tools, restores and people do to a Lease.
namespace leasehold::simulation::tools {

// Recent ones are the most like the truth, and old ones the most unlike it.
inline election::Record old_copy(const Store& store, Random& random, bool of_release) {
  const auto& history = store.history();
  const std::size_t age = random.below(random.percent(50) ? 4 : history.size());
  for (std::size_t at = history.size() - std::min(age, history.size()); at-- > 0;) {
    const auto& record = history.at(at).record;
    if (record && (!of_release || record->holder.empty())) return *record;
  }
  return {};
}

inline void delete_lease(Store& store, Random& /*random*/) { store.remove(); }

inline void blank(Store& store, Random& /*random*/) {
  store.overwrite({}, election::Author::unknown);
}

inline void write_back(Store& store, Random& random) {
  election::Record copy = old_copy(store, random, random.percent(40));
  if (random.percent(50) && copy.settling > 0s) {
    copy.settling = 0s;
    copy.ride.reset();  // they hold only for the wait that they were written with
  }
  store.overwrite(copy);
}

inline void restore(Store& store, Random& random) {
  const election::Record copy = old_copy(store, random, random.percent(40));
  store.remove();
  store.overwrite(copy);
}

inline void edit(Store& store, Random& random) {
  election::Record record = store.current().record.value_or(election::Record{});
  if (random.percent(50)) record.duration = 1s;
  if (random.percent(50)) {
    const std::array holders{std::string{}, std::string{"by-hand"},
                             old_copy(store, random, false).holder};
    record.holder = holders.at(random.below(holders.size()));
  }
  record.ride.reset();  // they hold only for the spec that they were written with
  // leasehold still manages renewTime.
  store.overwrite(record,
                  record.holder.empty() ? election::Author::tool : election::Author::unknown);
}

inline void erase_annotations(Store& store, Random& /*random*/) {
  election::Record record = store.current().record.value_or(election::Record{});
  record.settling = 0s;
  record.ride.reset();
  store.overwrite(record);
}

// Under a name that no leasehold has, a tool's record looks like another elector's.
inline void pose_as_elector(Store& store, Random& random) {
  const WallTime time = random.percent(50) ? store.clock() : WallTime{};
  store.overwrite({.holder = "by-hand", .duration = 2s, .acquired = time, .renewed = time},
                  election::Author::unknown);
}

inline void pose_and_renew(Store& store, Random& random) {
  pose_as_elector(store, random);
  election::Record record = *store.current().record;
  record.renewed += 1s;
  store.overwrite(record, election::Author::unknown);
}

struct Tool {
  const char* name;
  void (*apply)(Store&, Random&);
};
inline constexpr std::array<Tool, 8> kAll{{{"Lease deleted", delete_lease},
                                           {"Lease blanked", blank},
                                           {"old copy written back", write_back},
                                           {"Lease restored", restore},
                                           {"Lease edited", edit},
                                           {"annotations erased", erase_annotations},
                                           {"another holder written", pose_as_elector},
                                           {"another holder written and renewed", pose_and_renew}}};

}  // namespace leasehold::simulation::tools
