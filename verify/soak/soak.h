#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "verify/job/job.h"

namespace collbench {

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

/// Runs drawn cases until the time is up, with `drift_case` among them now and then.
JobKind soak_job(std::chrono::nanoseconds duration, const Selection& selection);

}  // namespace collbench
