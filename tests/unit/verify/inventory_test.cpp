#include "verify/run/inventory.h"

#include <gtest/gtest.h>

namespace collbench {
namespace {

RankInventory bound(const std::string& machine, const std::string& cpus) {
  return {.info = {machine, cpus}, .machine = machine};
}

TEST(Inventory, RanksShareTheCpusOfTheirMachine) {
  EXPECT_EQ(
      cpus_for_each_rank(std::vector{bound("a", "0-7"), bound("a", "0-7"), bound("b", "0-7")}), 4);
  EXPECT_EQ(cpus_for_each_rank(std::vector{bound("a", "0-2"), bound("a", "4,6-7")}), 3);
  EXPECT_EQ(cpus_for_each_rank(std::vector{bound("a", "0"), bound("a", "0"), bound("b", "0-7")}),
            1);
}

RankInventory on_gpu(const std::string& host, const std::string& own,
                     std::vector<std::string> visible) {
  return {.info = {.host = host, .gpu_uuid = own}, .visible_gpus = std::move(visible)};
}

TEST(Inventory, AGpuThatAnyProcessOfAHostSeesAndNoneUsesIsIdle) {
  const std::vector entries = {on_gpu("a", "0", {"0", "1"}), on_gpu("a", "2", {"2", "3"}),
                               on_gpu("b", "4", {"4", "5"}), on_gpu("b", "5", {"4", "5"})};
  EXPECT_EQ(idle_gpus(entries), (std::map<std::string, int>{{"a", 2}}));
  EXPECT_TRUE(hidden_gpus(entries).starts_with("the processes on a do not"));
  EXPECT_EQ(hidden_gpus(std::span(entries).last(2)), "");
}

}  // namespace
}  // namespace collbench
