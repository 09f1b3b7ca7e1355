#include "base/resources.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace collbench {
namespace {

class Resources : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << "\n";
  }

  std::filesystem::path root = testing::TempDir() + "collbench-root-" + std::to_string(getpid());
};

TEST_F(Resources, AnAncestorsLimitsHoldInVersion2) {
  write("proc/meminfo", "MemAvailable: 1000 kB");
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000");
  EXPECT_EQ(available_memory(root), 1024000);
  EXPECT_FALSE(has_cpu_quota(root));
  write("sys/fs/cgroup/job/memory.max", "9000");
  write("sys/fs/cgroup/job/memory.current", "5000");
  write("sys/fs/cgroup/job/memory.stat", "inactive_file 300\nactive_file 20");
  write("sys/fs/cgroup/job/cpu.max", "200000 100000");
  EXPECT_EQ(available_memory(root), 4320);
  EXPECT_TRUE(has_cpu_quota(root));
}

TEST_F(Resources, EachControllerHasItsOwnFolderInVersion1) {
  write("proc/self/cgroup", "4:memory:/a\n3:cpu,cpuacct:/b");
  write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "7000");
  write("sys/fs/cgroup/memory/a/memory.usage_in_bytes", "1000");
  write("sys/fs/cgroup/cpu,cpuacct/b/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(available_memory(root), 6000);
  EXPECT_FALSE(has_cpu_quota(root));
  write("sys/fs/cgroup/cpu,cpuacct/b/cpu.cfs_quota_us", "50000");
  EXPECT_TRUE(has_cpu_quota(root));
}

}  // namespace
}  // namespace collbench
