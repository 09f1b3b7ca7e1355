#include "base/alarm.h"

#include <gtest/gtest.h>

#include <atomic>

namespace collbench {
namespace {

void dawdle(int steps) {
  for (std::atomic<int> step = 0; step < steps;) ++step;
}

// Each alarm is destroyed just as it goes back to sleep, a little later each time.
TEST(Alarm, NeverGoesOffBecauseItIsDestroyed) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kDelay(100);
  const Clock::time_point end = Clock::now() + std::chrono::seconds(2);
  int early = 0;
  for (int trial = 0; trial < 4000 && Clock::now() < end; ++trial) {
    std::atomic<bool> has_rung = false;
    Clock::time_point last = Clock::now();
    const Alarm alarm(kDelay, [&] {
      if (Clock::now() - last < kDelay) ++early;
      last = Clock::now();
      has_rung = true;
      dawdle(64 - trial % 128);
      return true;
    });
    while (!has_rung) {
    }
    dawdle(trial % 128 - 64);
  }
  EXPECT_EQ(early, 0);
}

}  // namespace
}  // namespace collbench
