#pragma once

#include <optional>
#include <vector>

#include "cli/options/parser.h"
#include "reports/live/recorder.h"
#include "transports/launch/launch.h"
#include "verify/plan/profile.h"
#include "verify/plan/settings.h"

namespace collbench {

/// What every command that runs collectives takes.
struct RunOptions {
  LaunchOptions launch;
  Settings settings;
  std::vector<OutputRequest> outputs;
  bool list = false;
  Words filters;
  Profile profile;
  std::optional<Injection> injection;
};

/// They write to `options` as they are parsed.
std::vector<OptionGroup> run_options(RunOptions& options);

}  // namespace collbench
