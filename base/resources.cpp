#include "base/resources.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <vector>

#include "base/system_file.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

std::optional<std::uint64_t> number_after(const fs::path& file, std::string_view key = {}) {
  const std::string text = line_after(file, key);
  std::uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) return {};
  return value;
}

/// Of this process's cgroup and its ancestors: in version 2, and in version 1's `controller`.
std::vector<fs::path> cgroup_folders(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / fields[1] / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

struct MemoryFiles {
  std::string_view limit, usage, cache_prefix;
};

/// Empty where the cgroup has no limit. Cached files count as free.
std::optional<std::uint64_t> room_in(const fs::path& cgroup, const MemoryFiles& files) {
  const std::optional<std::uint64_t> limit = number_after(cgroup / files.limit);
  if (!limit) return std::nullopt;
  std::uint64_t used = number_after(cgroup / files.usage).value_or(0);
  for (const std::string_view list : {"active_file ", "inactive_file "}) {
    const std::string key = fmt::format("{}{}", files.cache_prefix, list);
    used -= std::min(used, number_after(cgroup / "memory.stat", key).value_or(0));
  }
  return *limit - std::min(*limit, used);
}

using CpuSets = std::array<cpu_set_t, 8>;

void allow_cpus(std::span<const int> cpus) {
  CpuSets sets{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof sets, sets.data());
  sched_setaffinity(0, sizeof sets, sets.data());
}

std::vector<int> allowed_cpus() {
  CpuSets sets{};
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) return cpus;
  for (int cpu = 0; cpu < 8 * int{sizeof sets}; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

std::string cpu_binding() { return ranges_text(allowed_cpus()); }

int usable_cpus() { return std::max(1, static_cast<int>(allowed_cpus().size())); }

void move_to_free_cpu(std::span<const int> taken, int skipped) {
  const std::vector<int> allowed = allowed_cpus();
  for (const int cpu : allowed) {
    if (std::ranges::count(taken, cpu) > 0 || skipped-- > 0) continue;
    allow_cpus({&cpu, 1});
    return allow_cpus(allowed);
  }
}

bool has_cpu_quota(const fs::path& root) {
  // With no quota these files say "max" and -1.
  return std::ranges::any_of(cgroup_folders(root, "cpu"), [](const fs::path& cgroup) {
    return number_after(cgroup / "cpu.max") || number_after(cgroup / "cpu.cfs_quota_us");
  });
}

std::uint64_t available_memory(const fs::path& root) {
  constexpr auto kVersions =
      std::to_array<MemoryFiles>({{"memory.max", "memory.current", ""},
                                  {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}});
  const auto kibibytes = number_after(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t room = kibibytes ? *kibibytes * 1024 : std::numeric_limits<std::uint64_t>::max();
  for (const fs::path& cgroup : cgroup_folders(root, "memory")) {
    for (const MemoryFiles& files : kVersions)
      room = std::min(room, room_in(cgroup, files).value_or(room));
  }
  return room;
}

}  // namespace collbench
