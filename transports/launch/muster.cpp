#include "transports/launch/muster.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "kernels/host/machine.h"
#include "kernels/pattern/noise.h"

namespace collbench {

namespace fs = std::filesystem;

Muster::Muster(const Launcher& launcher) : launcher_(launcher) {
  std::string job = job_name();
  if (job.empty() && launcher.is_on_one_host) job = std::to_string(getppid());
  if (job.empty()) return;
  folder_ = fs::path(launcher.is_on_one_host ? variable("TMPDIR").value_or("/tmp") : ".") /
            fmt::format(".collbench-{:016x}", derive(getuid(), job));
}

Muster::~Muster() {
  if (folder_.empty()) return;
  unlink((folder_ / std::to_string(launcher_.process)).c_str());
  rmdir(folder_.c_str());
}

void Muster::sign() const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directory(folder_, ignored);
  // A link, since writing a file would follow one that another user had planted.
  fs::create_symlink(host_name(), folder_ / std::to_string(launcher_.process), ignored);
}

std::vector<int> Muster::absentees() const {
  if (folder_.empty()) return {};
  std::vector<int> absent;
  std::vector<int> present;
  std::set<fs::path> hosts;
  for (int process = 0; process < launcher_.processes; ++process) {
    std::error_code error;
    const fs::path host = fs::read_symlink(folder_ / std::to_string(process), error);
    (error ? absent : present).push_back(process);
    if (!error) hosts.insert(host);
  }
  if (!present.empty() && present.front() == launcher_.process) {
    for (const int process : present) unlink((folder_ / std::to_string(process)).c_str());
    rmdir(folder_.c_str());
  }
  const bool is_shared = launcher_.is_on_one_host || hosts.size() > 1;
  return is_shared && std::ranges::count(present, launcher_.process) > 0 ? absent
                                                                         : std::vector<int>{};
}

}  // namespace collbench
