#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "verify/run/session.h"

namespace collbench {

struct SoakPlan {
  std::chrono::nanoseconds duration;
  /// Gives the same case for the same key on every rank. It is called from many threads.
  std::function<Case(std::uint64_t key)> draw;
};

/// Compares the first times of one case with the latest, in constant memory.
class DriftMeter {
 public:
  /// Empty until there are two.
  std::optional<Soak::Drift> add(const std::string& id, double time_us);

 private:
  static constexpr std::size_t kWindow = 5;
  std::vector<double> first_;
  std::deque<double> last_;
  std::size_t count_ = 0;
};

/// Runs drawn cases until the time is up, with the one planned case among them now and then.
AdaptiveRun soak_campaign(SoakPlan plan);

}  // namespace collbench
