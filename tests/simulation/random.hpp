#pragma once

#include <cstdint>
#include <utility>

#include "base/time.hpp"

namespace leasehold::simulation {

// SplitMix64. The standard distributions differ between libraries, and a seed must replay anywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31U);
  }
  std::size_t below(std::size_t bound) { return next() % bound; }
  bool percent(int chance) { return chance > 0 && std::cmp_less(below(100), chance); }
  Duration up_to(Duration most) { return Duration{below(most.count() + 1)}; }
  // Short spans are as likely as long ones, so that races of every width come up.
  Duration any_scale(Duration most) { return up_to(most / (1U << below(10))); }

 private:
  std::uint64_t state_;
};

}  // namespace leasehold::simulation
