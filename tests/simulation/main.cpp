// Usage: simulation [--seeds COUNT] [--first SEED]   or   simulation --seed SEED

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <thread>

#include "base/text.hpp"
#include "run.hpp"

namespace leasehold::simulation {
namespace {

constexpr std::size_t kLinesOnFailure = 60;

int replay(std::uint64_t seed, std::size_t most_lines) {
  std::vector<std::string> trace;
  const Result result = run(seed, &trace);
  for (const auto& line : std::span{trace}.last(std::min(most_lines, trace.size())))
    fmt::print("{}\n", line);
  if (result.violation.empty()) {
    fmt::print("seed {}: every guarantee held\n", seed);
    return 0;
  }
  fmt::print("seed {0}: {1}\nReplay it whole with: ./dev simulate --seed {0}\n", seed,
             result.violation);
  return 1;
}

int sweep(std::uint64_t first, std::uint64_t count) {
  std::vector<Result> results(count);
  std::atomic<std::uint64_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    for (auto index = next++; index < count && !failed; index = next++) {
      results[index] = run(first + index);
      if (!results[index].violation.empty()) failed = true;
      if (index % 100'000 == 99'999) fmt::print(stderr, "{} of {} seeds\n", index + 1, count);
    }
  };
  std::vector<std::thread> workers(std::max(1U, std::thread::hardware_concurrency()));
  for (auto& worker : workers) worker = std::thread{work};
  for (auto& worker : workers) worker.join();

  std::uint64_t terms = 0;
  std::uint64_t faults = 0;
  for (std::uint64_t index = 0; index < count; ++index) {
    if (!results[index].violation.empty()) return replay(first + index, kLinesOnFailure);
    terms += results[index].terms;
    faults += results[index].faults;
  }
  std::ranges::sort(results, {}, &Result::recovery);
  fmt::print("{} seeds, {} faults, {} terms: every guarantee held\n", count, faults, terms);
  fmt::print(
      "A lasting leader after healing, in lease durations: median {:.1f}, p99 {:.1f}, worst "
      "{:.1f}\n",
      results[count / 2].recovery, results[count * 99 / 100].recovery, results.back().recovery);
  return 0;
}

}  // namespace
}  // namespace leasehold::simulation

int main(int argc, char** argv) try {
  using namespace leasehold;
  std::uint64_t first = 1;
  std::uint64_t count = 10'000;
  for (int at = 1; at < argc; at += 2) {
    const std::string_view flag = argv[at];
    const auto value = at + 1 < argc ? parse_unsigned(argv[at + 1]) : std::nullopt;
    if (value && flag == "--seed") return simulation::replay(*value, SIZE_MAX);
    if (!value || *value == 0 || (flag != "--first" && flag != "--seeds")) {
      (void)std::fputs("Usage: simulation [--seeds COUNT] [--first SEED] | --seed SEED\n", stderr);
      return 2;
    }
    (flag == "--first" ? first : count) = *value;
  }
  return simulation::sweep(first, count);
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 2;
}
