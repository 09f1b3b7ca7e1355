#include "transports/launch/muster.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// Three processes on one host, and a clock that the test moves.
class MusterTest : public testing::Test {
 protected:
  MusterTest() {
    setenv("PMIX_NAMESPACE", std::to_string(getpid()).c_str(), 1);
    for (int process = 0; process < 3; ++process)
      musters.emplace_back(Launcher{Launcher::Kind::kMpi, "mpirun", process, 3, true}, 8s);
  }
  ~MusterTest() override { unsetenv("PMIX_NAMESPACE"); }

  void run(std::chrono::seconds time, const std::vector<int>& processes) {
    for (const auto end = now + time; now < end;) {
      now += 1s;
      for (const int process : processes) musters[process].update(now);
    }
  }

  std::deque<Muster> musters;
  std::chrono::seconds now = {};
};

TEST_F(MusterTest, ASlowStartHasNoAbsenteeUntilAProcessStops) {
  run(30s, {0, 1, 2});
  for (const Muster& muster : musters) EXPECT_THAT(muster.absentees(8s), IsEmpty());
  run(9s, {0, 1});
  EXPECT_THAT(musters[0].absentees(8s), ElementsAre(2));
}

TEST_F(MusterTest, OthersNoticeThatTheFirstNeverCame) {
  run(8s, {1, 2});
  EXPECT_THAT(musters[1].absentees(8s), ElementsAre(0));
  musters[1].dismiss();
  run(1s, {2});
  EXPECT_TRUE(musters[2].is_dismissed());
}

}  // namespace
}  // namespace collbench
