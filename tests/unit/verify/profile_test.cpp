#include "verify/plan/profile.h"

#include <gtest/gtest.h>

#include "tests/support/reference.h"

namespace collbench {
namespace {

TEST(Range, ComparesNumbersPartByPart) {
  EXPECT_TRUE(Range("<4.1.10").holds("4.1.4"));
  EXPECT_FALSE(Range("<4.1.4").holds("4.1.4"));
  EXPECT_TRUE(Range(">=2.19, <2.29.7").holds("2.28.9"));
  EXPECT_FALSE(Range(">=2.19, <2.29.7").holds("2.30.3"));
  EXPECT_TRUE(Range("4.1").holds("4.1.4"));
  EXPECT_FALSE(Range("4.1").holds("4.10"));
  EXPECT_TRUE(Range("!=8").holds("16"));
  EXPECT_FALSE(Range(">1").holds(""));
  EXPECT_THAT([] { Range("~4"); }, refuses("comparisons"));
}

TEST(Rule, HoldsOnlyWhereEveryConditionDoes) {
  const Rule rule{.kind = Rule::Kind::kSkip,
                  .origin = "",
                  .transports = {"mpi"},
                  .libraries = {"open mpi"},
                  .version = Range("<5"),
                  .ranks = Range(">=4")};
  EXPECT_TRUE(rule.holds_on({"mpi", "cpu", "Open MPI 4.1.7rc1", 4}));
  EXPECT_FALSE(rule.holds_on({"mpi", "cpu", "Open MPI 5.0.0", 4}));
  EXPECT_FALSE(rule.holds_on({"mpi", "cpu", "MPICH 4.0.2", 4}));
  EXPECT_FALSE(rule.holds_on({"mpi", "cpu", "Open MPI 4.1.4", 2}));
}

}  // namespace
}  // namespace collbench
