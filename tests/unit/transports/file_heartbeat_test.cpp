#include "transports/launch/file_heartbeat.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <deque>

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// Three processes on one host, and a clock that the test moves.
class FileHeartbeatTest : public testing::Test {
 protected:
  FileHeartbeatTest() {
    const std::string job = std::to_string(getpid());
    for (int process = 0; process < 3; ++process)
      heartbeats.emplace_back(Launcher{Launcher::Kind::kMpi, "mpirun", process, 3, true, job}, 8s);
  }

  void run(std::chrono::seconds time, const std::vector<int>& processes) {
    for (const auto end = now + time; now < end;) {
      now += 1s;
      for (const int process : processes) heartbeats[process].update(now);
    }
  }

  std::deque<FileHeartbeat> heartbeats;
  std::chrono::seconds now = {};
};

TEST_F(FileHeartbeatTest, ASlowStartMissesNoProcessUntilOneStops) {
  run(30s, {0, 1, 2});
  for (const FileHeartbeat& file_heartbeat : heartbeats)
    EXPECT_THAT(file_heartbeat.missing(8s), IsEmpty());
  run(9s, {0, 1});
  EXPECT_THAT(heartbeats[0].missing(8s), ElementsAre(2));
}

TEST_F(FileHeartbeatTest, OthersNoticeThatTheFirstNeverCame) {
  run(8s, {1, 2});
  EXPECT_THAT(heartbeats[1].missing(8s), ElementsAre(0));
  heartbeats[1].abort_start();
  run(1s, {2});
  EXPECT_TRUE(heartbeats[2].is_start_aborted());
}

}  // namespace
}  // namespace collbench
