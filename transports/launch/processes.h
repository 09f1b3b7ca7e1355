#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "transports/control/control.h"
#include "transports/launch/launch.h"
#include "transports/launch/rendezvous.h"
#include "transports/launch/supervise.h"

namespace collbench {

/// Runs copies of this program under the launcher of the launch's bootstrap. It passes signals on,
/// and the launcher dies with this process. The code is the launcher's, which a library may choose.
ProcessExit run_under_launcher(const Launch& launch, const Words& arguments);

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
/// itself with `arguments`. Only a rendezvous over TCP gives the watch links too.
Rendezvous join_processes(const Launch& launch, const std::vector<std::string>& arguments,
                          Duration timeout, Children& children);

}  // namespace collbench
