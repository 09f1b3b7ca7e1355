#include "verify/replay/replay.h"

#include <fmt/format.h>

#include <memory>

#include "base/errors.h"
#include "base/output_file.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "transports/launch/launcher.h"
#include "verify/replay/workload_file.h"

namespace collbench {

int replay_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench replay FILE... [OPTIONS]

Runs the collectives of a real job, on its own groups and at its own sizes, and checks every call.
It reads NCCL's or RCCL's call log, PyTorch's Flight Recorder dumps, PyTorch's profiler traces, or a
workload file. Give one rank's file, all ranks' files or their folder. With another number of ranks
than the trace's, its groups are mapped onto those.

Examples:
  collbench replay traces/ --html replay.html
  collbench replay traces/ --save-workload job.toml
  collbench replay job.toml --ranks 8 --shrink 16 --in-order

Everyday options: --ranks --shrink --in-order --save-workload --html --json
)";
  RunOptions options;
  ReplayOptions replay;
  std::string saved;
  const OptionGroup own{
      "Replay",
      {{"--in-order", "", "Run each step's calls in their order, back to back",
        set(replay.is_in_order)},
       {"--shrink", "N", "Divide every size by N, to fit memory",
        last([&](auto text) { replay.shrink = parse_whole(text, "--shrink", 1, 1 << 30); })},
       {"--steps", "N", "How many steps a trace holds that marks none (default 1)",
        last([&](auto text) { replay.steps = parse_whole(text, "--steps", 1, 1 << 30); })},
       {.names = "--save-workload",
        .value = "FILE",
        .help = "Write the trace as a workload file, and run nothing",
        .apply = last([&](auto text) { saved = text; }),
        .is_output = true}}};
  replay.paths = parse_with_operands({kHelp, run_options(options, {own})}, arguments);
  if (replay.paths.empty())
    throw UsageError("name a trace or a workload file; see 'collbench replay --help'");
  if (!saved.empty()) {
    if (!options.outputs.empty() || options.launch.ranks || replay.shrink != 1)
      throw UsageError(
          "--save-workload writes the trace as it is and runs nothing, so it takes no "
          "--ranks, --shrink or report");
    const OutputFile file(saved);
    if (find_launcher().process == 0) file.write(workload_text(load_workload(replay, {}, saved)));
    return 0;
  }
  const auto workload =
      std::make_shared<const Workload>(load_workload(replay, options.outputs, ""));
  options.launch.implied_ranks = workload->ranks;
  return run_job(replay_job(workload, replay), options, arguments);
}

}  // namespace collbench
