#include "base/watchdog.hpp"

#include <doctest/doctest.h>

#include <string>

namespace leasehold::test::watchdog {
namespace {

TEST_CASE("a task is stuck when three checks in a row find it overdue") {
  Watchdog watchdog;
  const Instant deadline{1h};
  const Watchdog::Task task{watchdog, "a renewal", deadline};
  for (int check = 0; check < 5; ++check) CHECK(watchdog.check(deadline - 1s) == nullptr);
  // However late: the process may only have been frozen.
  CHECK(watchdog.check(deadline + 1h) == nullptr);
  CHECK(watchdog.check(deadline + 2h) == nullptr);
  CHECK(watchdog.check(deadline + 3h) == std::string{"a renewal"});
}

TEST_CASE("a busy thread is not a stuck one") {
  Watchdog watchdog;
  for (int check = 0; check < 5; ++check) {
    const Watchdog::Task task{watchdog, "the main loop"};
    CHECK(watchdog.check(Instant{1h}) == nullptr);
  }
}

}  // namespace
}  // namespace leasehold::test::watchdog
