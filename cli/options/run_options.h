#pragma once

#include <optional>
#include <vector>

#include "cli/options/parser.h"
#include "reports/live/recorder.h"
#include "transports/launch/launch.h"
#include "verify/plan/limits.h"
#include "verify/plan/profile.h"
#include "verify/plan/settings.h"
#include "verify/run/preflight.h"

namespace collbench {

/// What every command that runs collectives takes.
struct RunOptions {
  LaunchOptions launch;
  Expectations expected;
  Settings settings;
  std::vector<Limit> limits;
  std::vector<OutputRequest> outputs;
  bool list = false;
  Words filters;
  Profile profile;
  std::optional<Injection> injection;
};

Option output_option(const OutputFormat& format, std::vector<OutputRequest>& outputs);

/// They write to `options` as they are parsed.
std::vector<OptionGroup> run_options(RunOptions& options);

}  // namespace collbench
