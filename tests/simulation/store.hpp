#pragma once

#include <functional>
#include <vector>

#include "election/events.hpp"

namespace leasehold::simulation {

// The API server: one Lease, changed by compare-and-swap.
class Store {
 public:
  // Hears of every change.
  std::function<void(const election::Seen&)> on_change = [](const election::Seen&) {};
  // What the admission policy's cache shows.
  election::Version policy_version = 0;

  election::Replied serve(const election::Request& request) {
    using election::Operation, election::Outcome;
    const auto& record = current().record;
    if (request.operation == Operation::read) return read(current());
    const auto& base = request.base;
    if (base ? !record || record->version != base->version : record.has_value()) {
      return {.outcome = Outcome::conflict};
    }
    if (request.operation != Operation::admit) {
      write(request);
    } else if (policy_version != record->version) {
      return {.outcome = Outcome::refused, .error = "not admitted"};
    }
    return read(current());
  }

  static election::Replied read(const election::Seen& state) {
    return {.outcome = state.record ? election::Outcome::done : election::Outcome::absent,
            .record = state.record};
  }

  void annotate(const std::string& handover_to) {
    if (auto record = current().record) {
      record->handover_to = handover_to;
      commit(std::move(record));
    }
  }
  void remove() { commit(std::nullopt); }

  [[nodiscard]] const election::Seen& current() const { return history_.back(); }
  [[nodiscard]] const std::vector<election::Seen>& history() const { return history_; }

 private:
  void write(const election::Request& request) {
    election::Record record = request.base.value_or(election::Record{});
    if (!request.base) record.uid = std::to_string(history_.size());
    if (request.operation == election::Operation::acquire) ++transitions_;
    record.holder = request.holder;
    record.duration = request.duration;
    record.renewed = request.time;
    record.settling = request.settling;
    if (request.clear_handover) record.handover_to.clear();
    if (request.transition) record.transition = request.transition;
    record.spec_digest = std::hash<std::string>{}(record.holder) + (transitions_ << 48U) +
                         record.renewed.time_since_epoch().count();
    commit(std::move(record));
  }

  void commit(std::optional<election::Record> record) {
    const election::Version version = current().version + 1;
    if (record) record->version = version;
    history_.push_back({std::move(record), version});
    on_change(current());
  }

  std::vector<election::Seen> history_{{std::nullopt, 1}};
  std::size_t transitions_ = 0;
};

}  // namespace leasehold::simulation
