#include <gtest/gtest.h>

#include <numeric>

#include "reports/readers/stored_status.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

TEST(Statistics, OfOneToAHundred) {
  std::vector<double> samples(100);
  std::iota(samples.rbegin(), samples.rend(), 1);
  const Times times = summarise(samples, true);
  EXPECT_EQ(times.median, 50.5);
  EXPECT_EQ(times.mean, 50.5);
  EXPECT_EQ(times.min, 1);
  EXPECT_EQ(times.p90, 90);
  EXPECT_EQ(times.p99, 99);
  EXPECT_EQ(times.max, 100);
}

TEST(Statistics, ATailNeedsACallBeyondIt) {
  const auto of = [](std::size_t calls) {
    std::vector<double> samples(calls);
    std::iota(samples.begin(), samples.end(), 1);
    const Times times = summarise(samples, true);
    return std::pair(times.p90.value_or(-1), times.p99.value_or(-1));
  };
  EXPECT_EQ(of(1), std::pair(-1.0, -1.0));
  EXPECT_EQ(of(9), std::pair(-1.0, -1.0));
  EXPECT_EQ(of(10), std::pair(9.0, -1.0));
  EXPECT_EQ(of(99), std::pair(90.0, -1.0));
}

Verdict verdict_of(const std::vector<Status>& statuses,
                   const std::optional<Interruption>& interruption = {}) {
  Report report;
  for (const Status status : statuses)
    report.results.push_back({.id = "x", .status = StoredStatus::of(status), .errors = {{}}});
  conclude(report, interruption);
  return report.verdict;
}

TEST(Verdict, OnlyWhatWasMeasuredAndCheckedPasses) {
  EXPECT_EQ(verdict_of({Status::kPass, Status::kSkipped}), Verdict::kPass);
  EXPECT_EQ(verdict_of({}), Verdict::kInconclusive);
  EXPECT_EQ(verdict_of({Status::kSkipped}), Verdict::kInconclusive);
  EXPECT_EQ(verdict_of({Status::kUnchecked}), Verdict::kUnchecked);
  EXPECT_EQ(verdict_of({Status::kPass}, Interruption{}), Verdict::kIncomplete);
  EXPECT_EQ(verdict_of({Status::kWrong}, Interruption{Verdict::kTimeout}), Verdict::kWrong);
}

}  // namespace
}  // namespace collbench
