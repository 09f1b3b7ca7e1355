#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "verify/suites/suites.h"

namespace collbench {

int selftest_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench selftest [OPTIONS]

Shows that a clean run passes, and that each kind of fault is caught and named when it is injected
beneath the checker. It exits 1 if one is not.

Examples:
  collbench selftest --transport mpi --ranks 4

Everyday options: --transport --ranks
)";
  RunOptions options;
  parse_command_line({kHelp, run_options(options)}, arguments);
  Settings& settings = options.settings;
  if (options.selection.injection || settings.iters || !settings.check)
    throw UsageError("selftest chooses its own --inject, --iters and --check");
  settings.iters = 3;
  settings.warmup = settings.warmup.value_or(1);
  return run_job({selftest_suite, Purpose::kSuite}, options, arguments);
}

}  // namespace collbench
