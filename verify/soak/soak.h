#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "verify/job/job.h"

namespace collbench {

/// A case drawn by `key`, for these hosts by rank. Its buffers have at most kLargestDrawnBytes
/// each.
Case drawn_case(std::uint64_t key, std::span<const std::string> hosts);
constexpr std::uint64_t kLargestDrawnBytes = std::uint64_t{4} << 20;

/// The case that a soak times again and again.
Case drift_case(std::span<const std::string> hosts);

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
JobKind soak_job(Duration duration, const Selection& selection);

}  // namespace collbench
