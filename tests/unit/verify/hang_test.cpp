#include "verify/watch/hang.h"

#include <gmock/gmock.h>

namespace collbench {
namespace {

using State = Attendance::State;
using testing::ElementsAre;

Attendance at(Stage stage) { return {State::kPresent, {{3, "case", {5, 1}, stage}}}; }

Interruption explain(const std::vector<Attendance>& processes) {
  return explain_hang(processes, 0, std::vector<std::string>{"a", "b", "c", "d"},
                      std::chrono::seconds(9));
}

TEST(Hang, AHostThatIsCutOffIsNamed) {
  const Attendance in = at(Stage::kCalling);
  const Interruption found = explain({in, in, {State::kUnreachable}, in});
  EXPECT_EQ(found.reason, "rank 2 on c became unreachable during case");
  EXPECT_EQ(found.suspects.at(0).kind, Suspect::Kind::kHost);
}

TEST(Hang, TheFirstHostDoesNotBlameAllOthersForItsOwnIsolation) {
  const Attendance gone{State::kUnreachable};
  const Interruption found = explain({at(Stage::kCalling), gone, gone, gone});
  ASSERT_EQ(found.suspects.size(), 1);
  EXPECT_THAT(found.suspects[0].hosts, ElementsAre("a"));
}

TEST(Hang, APairThatIsStuckTogetherIsALink) {
  const Interruption found =
      explain({at(Stage::kTimed), at(Stage::kCalling), at(Stage::kTimed), at(Stage::kCalling)});
  EXPECT_EQ(found.reason,
            "no progress for 9 s: ranks 1,3 on b, d fell behind, inside call 5 of case");
  EXPECT_EQ(found.suspects.at(0).kind, Suspect::Kind::kLink);
}

TEST(Hang, ARankThatOnlyWaitsIsNotBlamed) {
  const Attendance ahead{State::kPresent, {{4, "next"}}};
  EXPECT_TRUE(explain({at(Stage::kWaiting), ahead, ahead, ahead}).suspects.empty());
}

}  // namespace
}  // namespace collbench
