#include <future>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/background.hpp"
#include "base/backoff.hpp"
#include "http/coding.hpp"
#include "kube/lease.hpp"
#include "operator/overview.hpp"
#include "operator/terminal.hpp"

namespace leasehold::operating {
namespace {

using Key = std::pair<std::string, std::string>;  // namespace and name

// Long enough for a handover to show as one change, and short enough to seem immediate.
constexpr Duration kRedrawPeriod = 250ms;

// The elections among some Leases. The last release's have no label, so all must be read.
class Elections {
 public:
  // The lists of candidates are half of the work, so they are read alongside. Returns the version
  // from which a watch misses nothing.
  std::uint64_t load(Cluster& cluster) {
    Elections rosters;
    auto rosters_read = std::async(std::launch::async, [&] { return rosters.read(cluster, ""); });
    const std::uint64_t version = read(cluster, "!");
    const std::uint64_t rosters_version = rosters_read.get();
    for (auto& [key, each] : rosters.by_key_) by_key_[key].entries = std::move(each.entries);
    return std::min(version, rosters_version);
  }

  void take(Json&& lease, bool is_deleted = false) {
    Key key{text_field(lease, {"metadata", "namespace"}), text_field(lease, {"metadata", "name"})};
    if (key.second.ends_with(kube::kRosterSuffix)) {
      key.second.resize(key.second.size() - kube::kRosterSuffix.size());
      by_key_[key].entries = kube::entries_in(is_deleted ? Json{} : lease);
    } else if (!is_deleted && is_election(lease)) {
      Election& election = by_key_[key];
      election.name = {&kOperatedLeases, key.first, key.second};
      election.lease = kube::decode_lease(std::move(lease), election.name);
    } else if (const auto known = by_key_.find(key); known != by_key_.end()) {
      known->second.lease = {};
    }
    if (const auto known = by_key_.find(key); is_deleted && known != by_key_.end()) {
      if (known->second.entries.empty() && !known->second.lease.document) by_key_.erase(known);
    }
  }

  [[nodiscard]] std::map<Key, Overview> rows() const {
    std::map<Key, Overview> rows;
    for (const auto& [key, election] : by_key_) {
      if (election.lease.document) rows.emplace_hint(rows.end(), key, election);
    }
    return rows;
  }

 private:
  std::uint64_t read(Cluster& cluster, std::string_view negation) {
    const std::string selector = fmt::format("{}{}", negation, kube::kRosterLabel);
    return cluster.list(cluster.leases(), "labelSelector=" + http::escape(selector),
                        [this](Json&& lease) { take(std::move(lease)); });
  }

  std::map<Key, Election> by_key_;
};

class RowPrinter {
 public:
  explicit RowPrinter(const Options& options) : options_(options) {
    add_cells({"NAMESPACE", "NAME", "STATE", "HOLDER", "SINCE", "REASON", "SUCCESSORS"});
  }

  void add(const Overview& row) {
    if (options_.json) print_json(row.to_json());
    add_cells({row.namespace_name, row.name, row.state, row.holder,
               row.since == WallTime{} ? "" : time_between(row.since, wall_now()), row.reason,
               row.successors ? std::to_string(*row.successors) : "?"});
  }
  void flush() { table_.flush(); }

 private:
  void add_cells(std::vector<std::string> cells) {
    if (options_.json) return;
    if (!options_.all_namespaces) cells.erase(cells.begin());
    table_.add(std::move(cells));
  }

  const Options& options_;
  Table table_;
};

// Keeps the elections current from a thread that lasts until the process exits.
class Follower {
 public:
  Follower(Cluster& cluster, Elections elections, std::uint64_t version)
      : cluster_(cluster), elections_(std::move(elections)) {
    run_in_background([this, version] { run(version); });
  }

  // Throws Error if we may not watch.
  std::map<Key, Overview> rows() {
    const std::scoped_lock lock{mutex_};
    if (!refusal_.empty()) throw Error("{}", refusal_);
    return elections_.rows();
  }

 private:
  void run(std::uint64_t version) {
    Backoff backoff{250ms, 10s};
    for (std::string last_error;; std::this_thread::sleep_for(backoff.next())) {
      try {
        if (version == 0) version = reload();
        watch(std::exchange(version, 0), [&] {
          last_error.clear();
          backoff = {250ms, 10s};
          (void)backoff.next();
        });
      } catch (const Error& error) {
        const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
        if (refusal != nullptr && refusal->status == 403) {
          const std::scoped_lock lock{mutex_};
          refusal_ = error.what();
          return;
        }
        if (std::exchange(last_error, error.what()).empty()) {
          tell("Warning: the list may be out of date; trying again: " + last_error);
        }
      }
    }
  }

  std::uint64_t reload() {
    Elections fresh;
    const std::uint64_t version = fresh.load(cluster_);
    const std::scoped_lock lock{mutex_};
    elections_ = std::move(fresh);
    return version;
  }

  void watch(std::uint64_t from, const std::function<void()>& on_open) {
    const kube::ObjectName leases = cluster_.leases();
    const auto on_line = [&](std::string_view line) {
      return kube::read_watch_line(line, [&](Json&& lease, std::uint64_t, bool is_deleted) {
        const std::scoped_lock lock{mutex_};
        elections_.take(std::move(lease), is_deleted);
      });
    };
    cluster_.connection().call(
        "watch", leases,
        {.target = fmt::format("{}?watch=true&allowWatchBookmarks=true&resourceVersion={}",
                               leases.collection_path(), from)},
        cluster_.deadline(), on_line, on_open);
  }

  Cluster& cluster_;
  std::mutex mutex_;
  Elections elections_;
  std::string refusal_;
};

[[noreturn]] void print_changes(Follower& follower, const Options& options) {
  RowPrinter printer{options};
  for (std::map<Key, Overview> shown;; std::this_thread::sleep_for(kRedrawPeriod)) {
    auto rows = follower.rows();
    for (auto& [key, row] : shown) {
      if (rows.contains(key)) continue;
      row.state = "deleted";
      printer.add(row);
    }
    for (const auto& [key, row] : rows) {
      const auto before = shown.find(key);
      if (before == shown.end() || before->second != row) printer.add(row);
    }
    printer.flush();
    shown = std::move(rows);
  }
}

}  // namespace

void list(Cluster& cluster, const Options& options) {
  // To free thousands of Leases would only delay the exit.
  Elections& elections = *new Elections;
  const std::uint64_t version = elections.load(cluster);
  if (options.watch) print_changes(*new Follower{cluster, std::move(elections), version}, options);

  const auto rows = elections.rows();
  if (options.json) {
    OrderedJson all{{"items", OrderedJson::array()}};
    for (const auto& [key, row] : rows) all["items"].push_back(row.to_json());
    print_json(all);
  } else if (rows.empty()) {
    tell(options.all_namespaces ? "No elections found."
                                : fmt::format("No elections found in the namespace {}.",
                                              cluster.leases().namespace_name));
  } else {
    RowPrinter printer{options};
    for (const auto& [key, row] : rows) printer.add(row);
    printer.flush();
  }
}

std::vector<std::string> election_names(Cluster& cluster, const Options& /*options*/) {
  Elections elections;
  elections.load(cluster);
  std::vector<std::string> names;
  for (const auto& [key, row] : elections.rows()) names.push_back(row.name);
  return names;
}

}  // namespace leasehold::operating
