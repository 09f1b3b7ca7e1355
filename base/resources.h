#pragma once

// What this process may use. `root` is where /proc and /sys are found.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace collbench {

/// The CPUs that this thread may run on, such as "0-3,8".
std::string cpu_binding();
int usable_cpus();

/// Moves this thread to one of its CPUs that is not `taken`, past the first `skipped` of those. The
/// scheduler stays free to move it again.
void move_to_free_cpu(std::span<const int> taken, int skipped);

/// Whether a cgroup limits its CPU time, as containers' often do.
bool has_cpu_quota(const std::filesystem::path& root = "/");

/// Memory that it could take without swapping or passing a cgroup's limit.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace collbench
