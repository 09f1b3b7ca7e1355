#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "tests/support/reference.h"
#include "transports/groups/groups.h"
#include "transports/groups/host_list.h"
#include "transports/groups/host_location.h"

namespace collbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// "n1:s0/top n2:s1/top".
std::string wiring(const Fabric& fabric) {
  Words hosts;
  for (const auto& [host, path] : fabric.switches)
    hosts.push_back(fmt::format("{}:{}", host, fmt::join(path, "/")));
  return fmt::format("{}", fmt::join(hosts, " "));
}

class TopologyFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string save(const std::string& name, std::string_view text) const {
    std::ofstream(folder_ + "/" + name) << text;
    return folder_ + "/" + name;
  }

  LocatedHosts locate(std::string_view text,
                      const std::vector<HostLocation>& hosts = {{"n1"}, {"n2"}, {"n3"}}) const {
    const TopologyFile file = read_topology(save("t", text));
    return locate_hosts(hosts, &file);
  }

  std::string read(std::string_view text) const { return wiring(locate(text).fabric); }

 private:
  std::string folder_ = testing::TempDir() + "topology-XXXXXX";
};

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_THAT(expand_host_list("n[08-10],m3"), ElementsAre("n08", "n09", "n10", "m3"));
  EXPECT_THAT(expand_host_list("n[9-10,007]"), ElementsAre("n9", "n10", "n007"));
  EXPECT_THAT(expand_host_list("r[1-2]n[1-2]-ib"),
              ElementsAre("r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"));
  EXPECT_EQ(expand_host_list("n[1-65536]").size(), 65536U);
}

TEST(HostList, RefusesWhatIsMalformedOrTooLong) {
  for (const auto& [list, cause] : std::vector<std::pair<std::string, std::string>>{
           {"n[3-1]", "runs backwards"},
           {"n[1-2", "brackets"},
           {"n1]", "brackets"},
           {"n[]", "no number"},
           {"n[a-b]", "no number"},
           {"n[1-2-3]", "no number"},
           {"n[1-99999999999999999999]", "no number"},
           {"n*", "no name"},
           {std::string(256, 'n'), "over 255 characters"},
           {"n[0-65536]", "limit of 65536"},
           {"n[1-999999999999999999]", "limit of 65536"},
           {"a[1-999]b[1-999]c[1-999]", "limit of 65536"}}) {
    const std::string& text = list;
    EXPECT_THAT([&] { expand_host_list(text); }, refuses(cause)) << list;
  }
}

TEST_F(TopologyFiles, EveryFormOfOneTree) {
  save("leaves", "SwitchName=s0 Nodes=n[1-2]\nSwitchName=s1 Nodes=n3");
  for (const char* const text : {
           "SwitchName=s0 Nodes=n[1-2]\nSwitchName=s1 Nodes=n3\nSwitchName=top Switches=s[0-1]",
           "\xEF\xBB\xBFSWITCHNAME=top\tswitches=S[0-1]\r\nswitchname=s0\tNODES=N1,N2 # a\r\n\r\n"
           "SwitchName = s1  Nodes = \"n3\" LinkSpeed=9\r\n",
           "SwitchName=s0,Nodes=n1,n2,,\nSwitchName=s1, Nodes=n3\nSwitchName=top;Switches=s0,s1",
           "SwitchName=s0 Nodes=n[1,\\ # why\n  2]\nSwitchName=s1 \\\nNodes=n\\\n3\n"
           "SwitchName=top Switches=s[0-1]\\",
           "include leaves\nSwitchName=top Switches=s[0-1]",
           "$ scontrol show topology\nSwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
           "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n3\nSwitchName=s2 Level=0 Nodes=(null)\n"
           "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=s[0-3]",
           "n1 s0 top\nN2\tS0\tTop\n  n3   s1 top  # new\nn4 <none>",
           "n1,n2 s0 top\nn3 s1 top",
           "Wiring (March)\nn[1-2],s0,top\n,,\n\"n3\", \"s1\", \"top\",",
           "sep=;\nHosts and racks;;\n;;\nHost name;Leaf switch;Spine\nn[1-2];s0;top\nn3;s1;top",
           "spine,rack,node\ntop,s0,\"n1,n2\"\ntop,s1,n3",
           "NAME STATUS LEAF SPINE\n---- ------\nn[1-2] Ready s0 top\nn3 Ready s1 top",
       }) {
    EXPECT_EQ(read(text), "n1:s0/top n2:s0/top n3:s1/top") << text;
    EXPECT_THAT(locate(text).warnings, testing::IsEmpty()) << text;
  }
}

TEST_F(TopologyFiles, ABlockIsARack) {
  for (const char* const text :
       {"BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n3\nBlockName=b3\nBlockSizes=2,4",
        "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=b2 BlockIndex=1 Nodes=n3 "
        "BlockSize=2\nAggregatedBlock=b[1-2] BlockIndex=2 Nodes=n[1-3] BlockSize=4"}) {
    EXPECT_EQ(read(text), "n1:b1 n2:b1 n3:b2") << text;
  }
}

TEST_F(TopologyFiles, ANameInACellMayHaveSpaces) {
  for (const char* const text : {"host,rack\nn1,Rack 1\nn2,Rack 2", "n1\tRack 1\nn2\tRack 2",
                                 "n1;Rack 1\nn2;Rack 2", "n1 \"Rack 1\"\nn2,\"Rack 2\""})
    EXPECT_EQ(read(text), "n1:Rack 1 n2:Rack 2") << text;
}

TEST_F(TopologyFiles, SeveralLeavesOrParentsStillMakeAForest) {
  EXPECT_EQ(read("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[1-2]\nSwitchName=c Nodes=n3\n"
                 "SwitchName=y Switches=b,c\nSwitchName=x Switches=a,c"),
            "n1:a+b/x+y n2:a+b/x+y n3:c/x+y");
  const LocatedHosts table = locate("n[1-2] a x\nn3 a y");
  EXPECT_EQ(wiring(table.fabric), "n1:a/x+y n2:a/x+y n3:a/x+y");
  EXPECT_THAT(table.warnings, ElementsAre(HasSubstr("puts 'a' under several switches")));
  EXPECT_THAT(read("n1 a\nn1 b\nn1 c\nn1 d\nn1 e"), testing::StartsWith("n1:a+4-more-"));
  EXPECT_EQ(read("n1 a\nn1 b\nn2 a+b top"), "n1:a+b n2:a+b+/top");
}

TEST_F(TopologyFiles, AnErrorHasItsFileLineAndCause) {
  const std::string leaf = "# a comment\r\nSwitchName=s0 Nodes=n1\n";
  save("inner", "\nSwitchName=s1 Nodes=n[2-1]");
  save("loop", "Include t");
  std::string deep = "n1";
  for (int tier = 0; tier < 17; ++tier) deep += fmt::format(" s{}", tier);
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {leaf + "SwitchName=s1 Node=n2", "t:3: unknown key 'Node'; did you mean 'Nodes'"},
           {leaf + "SwitchName=s1", "t:3: the switch 's1' needs either"},
           {leaf + "SwitchName=s1 Nodes=n2 Switches=s0", "t:3: the switch 's1' needs either"},
           {leaf + "SwitchName=s1 Nodes=n2 Nodes=n3", "t:3: Nodes is given twice"},
           {leaf + "SwitchName= Nodes=n2", "t:3: a switch or block needs one name"},
           {leaf + "SwitchName=S0 Nodes=n2", "t:3: 'S0' is defined already"},
           {leaf + "Nodes=n2", "t:3: a line needs one of SwitchName="},
           {leaf + "n2 s1", "t:3: expected SwitchName="},
           {"SwitchName s1 Nodes n2\n" + leaf, "t:1: expected SwitchName="},
           {leaf + "SwitchName=top Switches=s[0-1]", "t:3: no line defines the switch 's1'"},
           {leaf + "SwitchName=a Switches=a,s0", "t:3: a cycle of switches puts a under itself"},
           {leaf + "SwitchName=a Switches=b\nSwitchName=b Switches=a", "t:3: a cycle of switches"},
           {leaf + "Include inner", "inner:2: the range 2-1"},
           {leaf + "Include loop", "loop:1: a cycle of includes"},
           {leaf + "Include missing", "t:3: cannot read"},
           {leaf + "Include .", "is not a file"},
           {"n1 a b\nn2 b a", "t:2: a cycle of switches"},
           {"n1 s0\nn2", "t:2: expected a host and its switch"},
           {"n1,,top\nn2,s0,top", "t:1: expected a host and its switch"},
           {deep, "t:1: the switches are over the limit of 16 tiers"},
           {std::string("n\0001\0", 4), "t:1: this is not text"},
           {"---\n- topology: a\n  tree:", "t:2: collbench does not read topology.yaml"},
           {"# nothing\n", "t lists no host"},
           {"host switch\n", "t lists no host"},
           {"m1 s0", "none of this job's hosts (n1, n2, n3); its own are like m1"}}) {
    const std::string& text = content;
    EXPECT_THAT([&] { read(text); }, refuses(cause)) << content;
  }
}

TEST_F(TopologyFiles, IncludesThatMultiplyAreRefused) {
  for (int file = 0; file < 40; ++file)
    save(std::to_string(file), fmt::format("Include {0}\nInclude {0}", file + 1));
  save("40", "");
  EXPECT_THAT([&] { read("Include 0"); }, refuses("limit of 1024 files"));
}

TEST_F(TopologyFiles, TheNodeNameComesFirstThenTheHostNameThenItsShortForm) {
  const char* const text = "node7 a\nh1.example b\nh1 c\nh2 d";
  EXPECT_EQ(wiring(locate(text, {{"h1.example", "node7"}}).fabric), "h1.example:a");
  EXPECT_EQ(wiring(locate(text, {{"h1.example", "node8"}}).fabric), "h1.example:b");
  EXPECT_EQ(wiring(locate(text, {{"H1.other"}}).fabric), "H1.other:c");
  // As under an mpirun that passes its own environment on.
  EXPECT_EQ(wiring(locate(text, {{"h1", "node7"}, {"h2", "node7"}}).fabric), "h1:c h2:d");
}

TEST_F(TopologyFiles, HostsThatItLacksAreNamedAndShareAGroup) {
  const LocatedHosts located = locate("n[1-2] a\nn4 b", {{"n1"}, {"n2"}, {"n3"}, {"n4"}, {"n5"}});
  EXPECT_THAT(located.warnings, ElementsAre(testing::EndsWith(": n3, n5")));
  const Words hosts = {"n4", "n3", "n1", "n1", "n5", "n2"};
  EXPECT_EQ(grouping_text(parse_groups("rack", hosts, rack_numbers(located.fabric, hosts))),
            "0;1,4;2,3,5");
  EXPECT_THAT([&] { parse_groups("rack", hosts, rack_numbers({}, hosts)); },
              refuses("needs a topology"));
}

TEST_F(TopologyFiles, ALargeClusterOfThreeTiers) {
  std::string text = "SwitchName=top Switches=p[0-31]\n";
  std::vector<HostLocation> hosts(16384);
  for (int pod = 0; pod < 32; ++pod)
    text += fmt::format("SwitchName=p{} Switches=s[{}-{}]\n", pod, 32 * pod, 32 * pod + 31);
  for (int leaf = 0; leaf < 1024; ++leaf)
    text += fmt::format("SwitchName=s{} Nodes=n[{}-{}]\n", leaf, 16 * leaf, 16 * leaf + 15);
  for (int host = 0; host < 16384; ++host) hosts[host].host = fmt::format("n{}", host);
  const Fabric fabric = locate(text, hosts).fabric;
  EXPECT_EQ(fabric.switches.size(), 16384U);
  EXPECT_THAT(fabric.switches.at("n10000"), ElementsAre("s625", "p19", "top"));
}

LocatedHosts under_slurm(const std::vector<HostLocation>& processes) {
  return locate_hosts(processes, nullptr);
}

TEST(SlurmAddress, IsSplitByItsPattern) {
  const std::string tree = "switch.switch.node";
  EXPECT_EQ(wiring(under_slurm({{"a", "n1", "top.s[0-1].n1", tree},
                                {"b.example", "", ".s2.b", tree},
                                {"c", "c.x.y", "top.s3.c.x.y", tree},
                                {"d", "d", "b1.d", "block.node"}})
                       .fabric),
            "a:s[0-1]/top b.example:s2 c:s3/top d:b1");
  const LocatedHosts flat = under_slurm({{"a", "a", "a", "node"}, {"b"}});
  EXPECT_EQ(wiring(flat.fabric), "");
  EXPECT_THAT(flat.warnings, testing::IsEmpty());
}

TEST(SlurmAddress, AnotherNodesIsNotTrusted) {
  const LocatedHosts located =
      under_slurm({{"n1", "n1", "s0.n1", "switch.node"}, {"n2", "n1", "s0.n1", "switch.node"}});
  EXPECT_EQ(wiring(located.fabric), "n1:s0");
  EXPECT_THAT(located.warnings, ElementsAre(testing::EndsWith(": n2")));
}

TEST(SlurmAddress, OneThatIsNonsenseStopsNoRun) {
  const LocatedHosts located = under_slurm({{"n1", "n1", "s0.s0.n1", "switch.switch.node"}});
  EXPECT_EQ(wiring(located.fabric), "");
  EXPECT_THAT(located.warnings, ElementsAre(HasSubstr("is ignored")));
}

}  // namespace
}  // namespace collbench
