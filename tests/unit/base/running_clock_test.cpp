#include "base/clock.h"

#include <gtest/gtest.h>

#include <thread>

namespace collbench {
namespace {

TEST(RunningClock, CountsShortGapsAndNoMoreThanThatOfASuspension) {
  RunningClock clock;
  std::this_thread::sleep_for(RunningClock::kTick / 10);
  const auto before = clock.read();
  EXPECT_GE(before, RunningClock::kTick / 10);
  std::this_thread::sleep_for(3 * RunningClock::kTick);
  EXPECT_LT(clock.read() - before, 2 * RunningClock::kTick);
}

}  // namespace
}  // namespace collbench
