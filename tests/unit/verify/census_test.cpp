#include "verify/run/census.h"

#include <gtest/gtest.h>

namespace collbench {
namespace {

Entry bound(const std::string& machine, const std::string& cpus) {
  return {.info = {machine, cpus}, .machine = machine};
}

TEST(Census, RanksShareTheCpusOfTheirMachine) {
  EXPECT_EQ(
      cpus_for_each_rank(std::vector{bound("a", "0-7"), bound("a", "0-7"), bound("b", "0-7")}), 4);
  EXPECT_EQ(cpus_for_each_rank(std::vector{bound("a", "0-2"), bound("a", "4,6-7")}), 3);
  EXPECT_EQ(cpus_for_each_rank(std::vector{bound("a", "0"), bound("a", "0"), bound("b", "0-7")}),
            1);
}

}  // namespace
}  // namespace collbench
