#include "base/errors.h"
#include "cli/commands/commands.h"
#include "verify/job/job.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

constexpr const char* kSelftestUsage = R"(Usage: collbench selftest [OPTIONS]

Shows that a clean run passes, and that each kind of fault is caught and named when it is injected
beneath the checker. It exits 1 if one is not.
)";

}  // namespace

int selftest_command(const Words& arguments) {
  Request request{.plan = selftest_suite, .purpose = Purpose::kSuite};
  parse_command_line({kSelftestUsage, run_options(request.options),
                      "  collbench selftest --transport mpi --ranks 4\n"},
                     {arguments.begin() + 1, arguments.end()});
  Settings& settings = request.options.settings;
  if (request.options.injection || settings.iters || !settings.check) {
    throw UsageError("selftest chooses its own --inject, --iters and --check");
  }
  settings.iters = 3;
  settings.warmup = settings.warmup.value_or(1);
  return drive(request, arguments);
}

}  // namespace collbench
