#include "kernels/host/machine.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/base/text.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// The rest of the file's first line that starts with `key`.
std::string line_after(const fs::path& file, std::string_view key = {}) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
  }
  return {};
}

std::optional<std::uint64_t> number_after(const fs::path& file, std::string_view key = {}) {
  const std::string text = line_after(file, key);
  std::uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) return {};
  return value;
}

struct CgroupFiles {
  std::string_view controller, mount, limit, usage, cache_prefix;
};

/// What the tightest of a cgroup and its ancestors has left. Cached files count as free.
std::uint64_t cgroup_room(const fs::path& root, const CgroupFiles& files, fs::path group) {
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = number_after(folder / files.limit)) {
      std::uint64_t used = number_after(folder / files.usage).value_or(0);
      for (const std::string_view list : {"active_file ", "inactive_file "}) {
        const std::string key = fmt::format("{}{}", files.cache_prefix, list);
        used -= std::min(used, number_after(folder / "memory.stat", key).value_or(0));
      }
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (group.empty()) return room;
  }
}

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 8> sets{};
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof sets, sets.data()) != 0) return cpus;
  for (int cpu = 0; cpu < 8 * int{sizeof sets}; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

std::string host_name() {
  utsname names{};
  return uname(&names) == 0 ? names.nodename : "unknown";
}

std::string machine_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? host_name() : id;
}

std::string cpu_name() {
  const std::string line = line_after("/proc/cpuinfo", "model name");
  return line.empty() ? "CPU" : std::string(trim(line.substr(1)));
}

int usable_cpus() { return std::max(1, static_cast<int>(allowed_cpus().size())); }

std::string cpu_binding() {
  const std::vector<int> cpus = allowed_cpus();
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(cpus[first])
                                 : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return fmt::format("{}", fmt::join(runs, ","));
}

std::uint64_t available_memory(const fs::path& root) {
  constexpr std::array<CgroupFiles, 2> kVersions = {{
      {"", "sys/fs/cgroup", "memory.max", "memory.current", ""},
      {"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
       "total_"},
  }};
  const auto kibibytes = number_after(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t room = kibibytes ? *kibibytes * 1024 : std::numeric_limits<std::uint64_t>::max();
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    for (const CgroupFiles& files : kVersions) {
      if (fields.size() < 3 || fields[1] != files.controller) continue;
      room = std::min(room, cgroup_room(root, files, fs::path(fields[2]).relative_path()));
    }
  }
  return room;
}

std::string nvidia_driver_version(const std::filesystem::path& root) {
  std::ifstream banner(root / "proc/driver/nvidia/version");
  for (std::string word; banner >> word;) {
    if (word.find('.') != std::string::npos &&
        word.find_first_not_of("0123456789.") == std::string::npos)
      return word;
  }
  return {};
}

bool has_nvidia_gpu(const fs::path& root) {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(root / "sys/bus/pci/devices", absent)) {
    if (line_after(entry.path() / "vendor") == "0x10de" &&
        line_after(entry.path() / "class").starts_with("0x03")) {
      return true;
    }
  }
  const fs::directory_iterator nodes(root / "dev", absent);
  return std::any_of(begin(nodes), end(nodes), [](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return name.starts_with("nvidia") && name.find_first_of("0123456789") == 6;
  });
}

}  // namespace collbench
