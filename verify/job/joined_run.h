#pragma once

#include <span>
#include <string_view>

#include "transports/launch/processes.h"
#include "verify/job/job.h"
#include "verify/job/job_topology.h"

namespace collbench {

/// The part of a run in which the processes act as one.
struct JoinedRun {
  const JobKind& kind;
  const RunOptions& options;
  const Words& arguments;
  const Launch& launch;
  const Setup& setup;
  const GivenTopology& topology;
  Recorder* recorder;
  Watchdog& watchdog;
  Children& children;
};

/// Joins the other processes, runs the cases and shuts the library down. Returns the status that
/// all expect. A failure that the others do not share ends the process through the watchdog.
ExitStatus join_and_run(const JoinedRun& run);

/// The cases that the options leave, with their terms. Throws UsageError.
std::vector<Case> plan_cases(const JobKind& kind, const RunOptions& options, const World& world);

// Both return the exit code.
int complain(std::string_view message, bool usage, bool speaks);
int list_cases(std::span<const Case> cases, std::span<const std::string> warnings);

}  // namespace collbench
