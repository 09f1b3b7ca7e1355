#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "transports/control/control.h"
#include "transports/launch/launch.h"
#include "transports/launch/rendezvous.h"
#include "transports/launch/supervise.h"

namespace collbench {

/// Runs `processes` copies of this program under mpirun, each given `arguments`. It passes signals
/// on, and mpirun dies with this process. The code is mpirun's, which a library may have chosen.
ProcessExit run_under_mpirun(int processes, const std::vector<std::string>& arguments);

/// Processes that this one started. They die with it.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  /// Waits for them, unless an exception means that they may never end.
  ~Children();

  void add(pid_t id) { ids_.push_back(id); }

 private:
  std::vector<pid_t> ids_;
};

/// Joins the launch's other processes. With no launcher, this one first starts them as copies of
/// itself with `arguments`. Only a meeting over TCP gives the watch links too.
Rendezvous join_processes(const Launch& launch, const std::vector<std::string>& arguments,
                          std::chrono::nanoseconds timeout, Children& children);

}  // namespace collbench
