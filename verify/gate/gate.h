#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "reports/compare/compare.h"
#include "reports/live/publisher.h"

namespace collbench {

struct GateOptions {
  std::array<std::string, 2> commands;  ///< For a shell: the baseline's, and the candidate's.
  std::string folder;                   ///< For each launch's report and log.
  Criteria criteria;
  Duration budget;
  Labels labels = {};
};

/// Launches the commands in pairs, in random order, until there is a verdict. It publishes that and
/// returns the exit code.
int run_gate(const GateOptions& gate, const std::vector<OutputRequest>& outputs,
             const Words& arguments);

/// Launches a command `count` times, or until a launch fails, and returns the exit code.
int repeat_launches(const std::string& command, const std::string& folder, std::uint64_t count,
                    const Labels& labels);

}  // namespace collbench
