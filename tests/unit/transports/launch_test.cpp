#include "transports/launch/launch.h"

#include <gtest/gtest.h>

#include "tests/support/reference.h"
#include "transports/launch/rendezvous_address.h"

namespace collbench {
namespace {

Launcher mpirun(int processes) { return {Launcher::Kind::kMpi, "mpirun", 0, processes}; }

TEST(Launch, TheWorldIsProcessesTimesGpus) {
  const Launch launch = plan_launch({.gpus = 4}, mpirun(3));
  EXPECT_EQ(launch.transport, parse_transport("nccl"));
  EXPECT_EQ(launch.ranks(), 12);
}

TEST(Launch, OnTheCpuTheLauncherChoosesTheTransport) {
  EXPECT_EQ(plan_launch({.device = DeviceKind::kCpu}, mpirun(2)).transport, parse_transport("mpi"));
  EXPECT_EQ(plan_launch({.device = DeviceKind::kCpu}, {}).transport, parse_transport("local"));
}

TEST(Launch, WorldSizeMeansGlooUnlessThereAreGpus) {
  for (const Launcher::Kind kind : {Launcher::Kind::kTorchrun, Launcher::Kind::kPlain}) {
    const Launcher launcher{kind, "WORLD_SIZE", 0, 3};
    EXPECT_EQ(plan_launch({.device = DeviceKind::kCpu}, launcher).transport,
              parse_transport("gloo"));
    EXPECT_EQ(default_transport(true, launcher), parse_transport("nccl"));
  }
}

TEST(Launch, SlurmsFirstHost) {
  EXPECT_EQ(first_host_in("gpu-a[007-010,012],login1"), "gpu-a007");
  EXPECT_EQ(first_host_in("r[2,5]n[08-11]"), "r2n08");
  EXPECT_EQ(first_host_in("ip-10-0-0-1,ip-10-0-0-2"), "ip-10-0-0-1");
}

TEST(Launch, ConflictsAreRefused) {
  EXPECT_THAT([] { plan_launch({.ranks = 4}, mpirun(2)); }, refuses("--ranks is 4"));
  EXPECT_THAT([] { plan_launch({parse_transport("local")}, mpirun(2)); }, refuses("one process"));
  EXPECT_THAT(
      [] {
        plan_launch({parse_transport("nccl"), DeviceKind::kCpu}, {});
      },
      refuses("--device cuda"));
}

}  // namespace
}  // namespace collbench
