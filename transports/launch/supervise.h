#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace collbench {

struct ProcessExit {
  int code = 0;    ///< As a shell gives it.
  int signal = 0;  ///< That this process got meanwhile.
  bool is_late = false;
};

/// Runs a command in a process group of its own, which gets this process's SIGINT, once, or SIGTERM
/// at the deadline, on SIGTERM or SIGHUP, or when this process dies. What the command started ends
/// with it. With `log`, its output goes to that descriptor.
ProcessExit supervise(std::vector<std::string> command, int log = -1,
                      std::optional<Clock::time_point> deadline = {});

/// The result points into `words`.
std::vector<char*> as_argv(std::vector<std::string>& words);

}  // namespace collbench
