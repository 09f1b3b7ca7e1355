#include "base/machine.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/system_file.h"

namespace collbench {

namespace fs = std::filesystem;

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
