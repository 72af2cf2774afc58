#pragma once

#include <functional>
#include <vector>

#include "election/events.hpp"

namespace leasehold::simulation {

// The API server: one Lease, which electors change by compare-and-swap and tools as they please.
class Store {
 public:
  // Hears of every change.
  std::function<void(const election::Seen&)> on_change = [](const election::Seen&) {};
  std::function<WallTime()> clock = [] { return WallTime{}; };
  // What the admission policy's cache shows.
  election::Version policy_version = 0;
  // Without managedFields, as behind a proxy that strips them, nobody can see who wrote.
  bool shows_authors = true;

  election::Replied serve(const election::Request& request,
                          election::Author author = election::Author::leasehold) {
    using election::Operation, election::Outcome;
    const auto& record = current().record;
    if (request.operation == Operation::read) return read(current());
    if (request.operation == Operation::admit) {
      if (policy_version >= request.token) return {.outcome = Outcome::done};
      return {.outcome = Outcome::refused, .error = "not admitted"};
    }
    const auto& base = request.base;
    if (base ? !record || record->version != base->version : record.has_value()) {
      return {.outcome = Outcome::conflict};
    }
    if (request.operation == Operation::announce) {
      edit_annotations([&](election::Record& edited) {
        edited.priorities = request.priorities;
        if (!request.handover_to.empty()) edited.handover_to = request.handover_to;
      });
    } else {
      write(request, author);
    }
    return read(current());
  }

  static election::Replied read(const election::Seen& state) {
    return {.outcome = state.record ? election::Outcome::done : election::Outcome::absent,
            .record = state.record};
  }

  void annotate(const std::string& handover_to) {
    edit_annotations([&](election::Record& record) { record.handover_to = handover_to; });
  }
  void set_paused(bool paused) {
    edit_annotations([=](election::Record& record) { record.paused = paused; });
  }
  void remove() {
    is_tampered_ = true;
    commit(std::nullopt);
  }
  // A tool's write, which also creates a missing Lease.
  void overwrite(election::Record record, election::Author shown_as = election::Author::tool) {
    const auto& before = current().record;
    record.uid = before ? before->uid : std::to_string(history_.size());
    // With no field left, the API server stops noting who writes.
    is_untracked_ = before && (is_untracked_ || (record.holder.empty() && record.duration == 0s));
    sign(record, is_untracked_ ? election::Author::unknown : shown_as);
    // A field that keeps its value keeps its manager.
    if (before && before->spec_digest == record.spec_digest) {
      record.author = before->author;
      record.written = before->written;
    }
    is_tampered_ = true;
    commit(std::move(record));
  }

  [[nodiscard]] bool is_untracked() const { return is_untracked_; }
  // No elector has written since a tool did.
  [[nodiscard]] bool is_tampered() const { return is_tampered_; }
  [[nodiscard]] const election::Seen& current() const { return history_.back(); }
  [[nodiscard]] const std::vector<election::Seen>& history() const { return history_; }

 private:
  void edit_annotations(const std::function<void(election::Record&)>& edit) {
    if (auto record = current().record) {
      edit(*record);
      commit(std::move(record));
    }
  }

  void write(const election::Request& request, election::Author author) {
    election::Record record = request.base.value_or(election::Record{});
    if (!request.base) record.uid = std::to_string(history_.size());
    if (request.operation == election::Operation::acquire) {
      ++record.transitions;
      record.acquired = request.time;
    }
    record.holder = request.holder;
    record.duration = request.duration;
    record.renewed = request.time;
    record.settling = request.settling;
    record.ride = request.ride;
    record.holder_priority = request.priority;
    record.priorities = request.priorities;
    if (request.clear_handover) record.handover_to.clear();
    if (request.transition) record.transition = request.transition;
    sign(record, author);
    is_tampered_ = is_untracked_ = false;
    commit(std::move(record));
  }

  void sign(election::Record& record, election::Author author) const {
    record.author = shows_authors ? author : election::Author::unknown;
    record.written = std::chrono::floor<std::chrono::seconds>(clock());
    record.spec_digest = std::hash<std::string>{}(record.holder);
    for (const std::int64_t part :
         {record.transitions, record.duration.count(), record.acquired.time_since_epoch().count(),
          record.renewed.time_since_epoch().count()}) {
      record.spec_digest = (record.spec_digest * 1'000'003) + part;
    }
  }

  void commit(std::optional<election::Record> record) {
    const election::Version version = current().version + 1;
    if (record) record->version = version;
    history_.push_back({std::move(record), version});
    on_change(current());
  }

  std::vector<election::Seen> history_{{std::nullopt, 1}};
  bool is_tampered_ = false;
  bool is_untracked_ = false;
};

}  // namespace leasehold::simulation
