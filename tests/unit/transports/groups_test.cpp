#include "transports/groups/groups.h"

#include <gtest/gtest.h>

#include "tests/support/reference.h"
#include "transports/groups/mesh.h"
#include "transports/groups/pairs.h"

namespace collbench {
namespace {

std::string groups(std::string_view text, int ranks) {
  return grouping_text(parse_groups(text, std::vector<std::string>(ranks, "host")));
}

TEST(Groups, EveryFormOfOneGrouping) {
  for (const char* text :
       {"{{0,2},{1,3}}", "[[0, 2], [1, 3]]", " 0,2 ; 1,3 ", "[2,2]<=[2,2]T(1,0)", "Even-Odd"}) {
    EXPECT_EQ(groups(text, 4), "0,2;1,3") << text;
  }
}

TEST(Groups, OrderAndUnequalSizesAreKept) {
  EXPECT_EQ(groups("{{3,0,1},{2}}", 4), "3,0,1;2");
  EXPECT_EQ(groups("[[0,1],[2,-1]]", 3), "0,1;2");
  EXPECT_EQ(groups("{}", 3), "0,1,2");
}

TEST(Groups, IotaTransposesAsNumpyDoes) {
  EXPECT_EQ(groups("[2,4]<=[8]", 8), "0,1,2,3;4,5,6,7");
  EXPECT_EQ(groups("[2,4]<=[2,2,2]T(1,2,0)", 8), "0,4,1,5;2,6,3,7");
  EXPECT_EQ(groups("[4,3]<=[2,3,2]T(2,0,1)", 12), "0,2,4;6,8,10;1,3,5;7,9,11");
}

TEST(Groups, NodesAndRailsFollowTheHosts) {
  const std::vector<std::string> hosts = {"b", "a", "b", "a", "a"};
  EXPECT_EQ(grouping_text(parse_groups("node", hosts)), "0,2;1,3,4");
  EXPECT_EQ(grouping_text(parse_groups("rail", hosts)), "0,1;2,3;4");
}

TEST(Groups, MistakesAreNamed) {
  EXPECT_THAT([] { groups("0,1;1,2", 4); }, refuses("rank 1 is listed twice"));
  EXPECT_THAT([] { groups("0,4", 4); }, refuses("rank 4 is out of range"));
  EXPECT_THAT([] { groups("nodes", 4); }, refuses("did you mean 'node'"));
  for (const char* text :
       {"", "0,,1", "{{0,1}", "{{{0}}}", "[2,2]<=[3]", "[2,2]<=[2,2]T(0,0)", "[0,4]<=[0]"}) {
    EXPECT_THAT([&] { groups(text, 4); }, refuses("--groups")) << text;
  }
}

TEST(Mesh, GroupsSpanTheNamedAxesFirstSlowest) {
  const Mesh mesh = Mesh::parse("dp=2,tp=3");
  EXPECT_EQ(grouping_text(mesh.groups_along("tp")), "0,1,2;3,4,5");
  EXPECT_EQ(grouping_text(mesh.groups_along("dp")), "0,3;1,4;2,5");
  EXPECT_EQ(grouping_text(mesh.groups_along("tp,dp")), "0,3,1,4,2,5");
  EXPECT_THAT([&] { mesh.groups_along("pp"); }, refuses("pp"));
  EXPECT_THAT([] { Mesh::parse("x=2,x=2"); }, refuses("--mesh"));
}

TEST(Pairs, FormsAndMistakes) {
  EXPECT_EQ(Pairing::parse("shift:-1").pairs_for(3), (std::vector<Pair>{{0, 2}, {1, 0}, {2, 1}}));
  EXPECT_EQ(Pairing::parse("{{1,2},{0,1}}"), Pairing::parse("0:1,1:2"));
  EXPECT_THAT([] { Pairing::parse("0:1,2:1"); }, refuses("a target twice"));
  EXPECT_THAT([] { Pairing::parse("0:3").pairs_for(3); }, refuses("out of range"));
}

}  // namespace
}  // namespace collbench
