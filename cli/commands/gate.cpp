#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "base/clock.h"
#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "verify/gate/gate.h"

namespace collbench {

int gate_command(const Words& arguments) {
  constexpr const char* kHelp =
      R"(Usage: collbench gate --baseline 'CMD' --candidate 'CMD' [OPTIONS]

Launches two collbench command lines in pairs, in random order, until the candidate is shown to be
slower (exit code 5) or not (0), or the budget ends (6). Each CMD is for a shell, with its launcher
and environment. The gate adds --json FILE at its end, or puts the file in place of {report}.

Examples:
  collbench gate --baseline 'collbench all_reduce --sizes 1M:1G:x32 --nccl-lib old/' \
    --candidate 'collbench all_reduce --sizes 1M:1G:x32 --nccl-lib new/' --markdown gate.md

Everyday options: --baseline --candidate --tolerance --budget --markdown
)";
  std::array<std::string, 2> commands;
  Duration budget = std::chrono::minutes(5);
  std::string folder =
      fmt::format("gate-{:%Y%m%d-%H%M%S}-{}", fmt::gmtime(std::time(nullptr)), getpid());
  Criteria criteria;
  std::vector<OutputRequest> outputs;
  Labels labels;
  const OptionGroup launching{
      "Launching",
      {{"--baseline", "CMD", "The command line to compare with",
        last([&](auto text) { commands[0] = text; })},
       {"--candidate", "CMD", "The one on trial", last([&](auto text) { commands[1] = text; })},
       {"--budget", "TIME", "Longest time for all launches (default 5m)",
        last([&](auto text) { budget = parse_duration(text, "--budget"); })},
       {"--out", "DIR", "Where to keep each launch's report and log (default: a new gate-*)",
        last([&](auto text) { folder = text; })}}};
  parse_command_line(
      {kHelp, {launching, criteria_options(criteria), format_options(outputs, labels)}}, arguments);
  if (trim(commands[0]).empty() || trim(commands[1]).empty())
    throw UsageError("gate needs --baseline 'CMD' and --candidate 'CMD'");

  return run_gate({commands, folder, criteria, budget, labels}, outputs, arguments);
}

}  // namespace collbench
