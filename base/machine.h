#pragma once

#include <filesystem>
#include <string>

namespace collbench {

std::string host_name();
/// The same in all containers on one machine, whatever they call their host.
std::string machine_id();
std::string cpu_name();

// `root` is where /proc, /sys and /dev are found.

/// Such as "550.54.15"; empty if no driver is loaded.
std::string nvidia_driver_version(const std::filesystem::path& root = "/");

/// Whether the PCI bus or /dev shows an NVIDIA GPU, working or not.
bool has_nvidia_gpu(const std::filesystem::path& root = "/");

}  // namespace collbench
