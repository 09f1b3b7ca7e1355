#pragma once

#include <memory>
#include <string>
#include <vector>

#include "transports/control/control.h"
#include "transports/launch/launch.h"

namespace collbench {

/// Runs `processes` copies of this program under mpirun, each given `arguments`, and returns the
/// exit code. It passes signals on, and mpirun dies with this process.
int run_under_mpirun(int processes, const std::vector<std::string>& arguments);

/// Joins the launch's other processes. With no launcher, this one first starts them as copies of
/// itself with `arguments`; it waits for them when the result is destroyed, and they die with it.
std::unique_ptr<Control> join_processes(const Launch& launch,
                                        const std::vector<std::string>& arguments);

}  // namespace collbench
