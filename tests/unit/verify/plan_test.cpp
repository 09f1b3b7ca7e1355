#include <gtest/gtest.h>

#include "base/quantities.h"
#include "tests/support/reference.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

using Sizes = std::vector<std::uint64_t>;
using testing::ElementsAre;

std::vector<std::string> ids(const Sweep& sweep, int ranks) {
  std::vector<std::string> list;
  for (const Case& item : expand(sweep, std::vector<std::string>(ranks, "h")))
    list.push_back(item.id());
  return list;
}

TEST(Sizes, EveryForm) {
  EXPECT_EQ(parse_sizes("4097,1k,1KB,1.5MiB, 2 G", "s"),
            (Sizes{4097, 1024, 1024, 1572864, 1ULL << 31}));
  EXPECT_EQ(parse_sizes("8:100", "s"), (Sizes{8, 16, 32, 64}));
  EXPECT_EQ(parse_sizes("8:128:x4", "s"), (Sizes{8, 32, 128}));
  EXPECT_EQ(parse_sizes("1K:3K:+1K", "s"), (Sizes{1024, 2048, 3072}));
  EXPECT_EQ(parse_sizes("0:4", "s"), (Sizes{0, 1, 2, 4}));
}

TEST(Sizes, MistakesAreNamed) {
  for (const char* text : {"", "-1", "1.5", "1e3", "8:", "1Q", "8:4", "8:16:x1", "8:16:+0",
                           "8:16:2", "1:2:3:4", "17T", "1:1G:+1", "nan"}) {
    EXPECT_THAT([&] { parse_sizes(text, "--sizes"); }, refuses("--sizes")) << text;
  }
}

TEST(Durations, Units) {
  using namespace std::chrono_literals;
  EXPECT_EQ(parse_duration("1.5s", "t"), 1500ms);
  EXPECT_EQ(parse_duration("30", "t"), 30s);
  EXPECT_EQ(parse_duration("8h", "t"), 8h);
  EXPECT_THAT([] { parse_duration("0s", "--timeout"); }, refuses("--timeout"));
}

TEST(Sweep, SizesRoundDownWithNoZeroOrRepeatedRows) {
  EXPECT_THAT(ids({{Collective::kAllGather}, {8, 12, 16, 23, 24}}, 3),
              ElementsAre("all_gather/float32/none/12/out", "all_gather/float32/none/24/out"));
  const std::vector<std::string> hosts(3, "h");
  const std::vector<Case> cases =
      expand({{Collective::kAllGather, Collective::kAllReduce}, {8}}, hosts);
  EXPECT_THAT(cases.at(0).terms.skip_reason, testing::HasSubstr("no size"));
  EXPECT_THAT([&] { require_runnable(std::span(cases).first(1)); }, refuses("no case can run"));
}

TEST(Sweep, CountsAreOfTheInput) {
  EXPECT_THAT(ids({{Collective::kAllGather, Collective::kReduceScatter}, {8}, true}, 4),
              ElementsAre("all_gather/float32/none/128/out", "reduce_scatter/float32/sum/32/out"));
}

TEST(Sweep, ListsMultiplyOnlyWhereTheyApply) {
  const Sweep sweep{
      .collectives = {Collective::kBarrier, Collective::kBroadcast, Collective::kAllReduce},
      .sizes = {64},
      .ops = {Op::kSum, Op::kMax},
      .roots = {},
      .groups = {"1,0"},
      .offsets = {3}};
  EXPECT_THAT(ids(sweep, 2), ElementsAre("barrier/none/none/0/none/groups=1,0",
                                         "broadcast/float32/none/64/out/groups=1,0/offset=3",
                                         "broadcast/float32/none/64/out/root=1/groups=1,0/offset=3",
                                         "all_reduce/float32/sum/64/out/groups=1,0/offset=3",
                                         "all_reduce/float32/max/64/out/groups=1,0/offset=3"));
}

TEST(Sweep, TheWholeWorldSpeltOutKeepsThePlainId) {
  EXPECT_THAT(
      ids({.collectives = {Collective::kAllReduce}, .sizes = {8}, .groups = {"0,1", "node"}}, 2),
      ElementsAre("all_reduce/float32/sum/8/out"));
}

TEST(Sweep, TooManyCasesAreRefused) {
  const Sweep sweep{.collectives = {Collective::kAllReduce},
                    .sizes = parse_sizes("8:80000:+8", "s"),
                    .dtypes = all_values<DataType>()};
  EXPECT_THAT([&] { ids(sweep, 2); }, refuses("more than 100000 cases"));
}

}  // namespace
}  // namespace collbench
