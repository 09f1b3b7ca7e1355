#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace collbench {

std::string host_name();
/// The same in all containers on one machine, whatever they call their host.
std::string machine_id();
std::string cpu_name();

/// The CPUs that this thread may run on, such as "0-3,8".
std::string cpu_binding();
int usable_cpus();

/// Memory that this process could take without swapping or passing a cgroup's limit.
/// `root` is where /proc and /sys are found.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

/// Such as "550.54.15"; empty if no driver is loaded.
std::string nvidia_driver_version(const std::filesystem::path& root = "/");

/// Whether the PCI bus or /dev shows an NVIDIA GPU, working or not.
bool has_nvidia_gpu(const std::filesystem::path& root = "/");

}  // namespace collbench
