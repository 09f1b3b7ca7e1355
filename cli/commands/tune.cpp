#include "verify/tune/tune.h"

#include <algorithm>
#include <memory>

#include "base/errors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "cli/options/sweep_options.h"
#include "verify/replay/replay.h"

namespace collbench {
namespace {

/// Those that a job's calls differ in. `is_given` hears of any.
OptionGroup tuned_case_options(Sweep& sweep, bool& is_given) {
  const std::vector<std::string_view> kept =
      words_of("--sizes -d,--dtypes -o,--ops -r,--root --groups --mesh --axes --placement");
  OptionGroup group = sweep_options(sweep);
  std::erase_if(group.options,
                [&](const Option& option) { return std::ranges::count(kept, option.names) == 0; });
  for (Option& option : group.options) {
    option.apply = [&is_given, apply = option.apply](const Words& occurrences) {
      is_given = true;
      apply(occurrences);
    };
  }
  return group;
}

OptionGroup tuning_options(TuneOptions& tune, ReplayOptions& replay) {
  Option algorithms = algorithms_option(tune.algorithms);
  algorithms.help = "Try only these against the default (default: all)";
  const auto set_sizes = [&](const Words& occurrences) {
    const std::vector<std::string_view> items = items_of(occurrences);
    tune.stage_sizes.emplace(items.begin(), items.end());
  };
  return {
      "Tuning",
      {{.names = "--out",
        .value = "FILE",
        .help = "The library's settings file to write, where every host can see it",
        .apply = last([&](auto text) { tune.out = text; }),
        .is_output = true},
       {"--budget", "TIME", "Longest time for the search and its confirmation (default 5m)",
        last([&](auto text) { tune.budget = parse_duration(text, "--budget"); })},
       {"--launcher", "CMD", "Start each launch with this, such as 'srun -N 4 -n 32'",
        last([&](auto text) { tune.launcher = text; })},
       {"--launches", "N", "Most fresh launches with the file, and as many without (default 20)",
        last([&](auto text) { tune.most_pairs = parse_whole(text, "--launches", 4, 1000); })},
       algorithms,
       {"--workload", "PATH", "Tune for a trace or a workload file; repeat it for more of a trace",
        [&](const Words& paths) { replay.paths = paths; }, true},
       {.names = kStageReportOption,
        .value = "TEXT",
        .help = "",
        .apply = last([&](auto text) { tune.stage_report = text; }),
        .is_hidden = true},
       {.names = kStageSizesOption,
        .value = "TEXT",
        .help = "",
        .apply = set_sizes,
        .is_hidden = true}}};
}

}  // namespace

int tune_command(const Words& arguments) {
  constexpr const char* kHelp =
      R"(Usage: collbench tune COLLECTIVE[,COLLECTIVE...] --out FILE [OPTIONS]
       collbench tune --workload PATH --out FILE [OPTIONS]

Finds the fastest algorithms of Open MPI or NCCL that give right answers, writes the library's own
settings file, and confirms the gain in fresh launches. It makes those launches itself, so give it
your launcher as --launcher. Under a launcher it only searches, and confirms nothing (exit code 6).

Examples:
  collbench tune all_reduce --sizes 4K:64M --out rules.conf
  collbench tune all_reduce,all_gather --launcher 'srun -N 4 -n 32' --out rules.conf
  collbench tune --workload job.toml --launcher 'mpirun -np 16' --out job.conf

Everyday options: --out --sizes --launcher --workload --budget --html
)";
  TuneOptions tune;
  Sweep sweep;
  ReplayOptions replay;
  RunOptions options;
  bool has_cases = false;
  Syntax syntax{
      kHelp,
      run_options(options, {tuning_options(tune, replay), tuned_case_options(sweep, has_cases)}),
      "collectives", parse_collectives};
  syntax.operand_choices = names_of<Collective>("all");
  const std::optional<std::string> collectives = parse_command_line(syntax, arguments);
  const bool is_workload = !replay.paths.empty();
  if (is_workload && (collectives || has_cases))
    throw UsageError("a --workload has its own collectives, sizes and groups");
  if (!is_workload && !collectives)
    throw UsageError("name a collective or a --workload; see 'collbench tune --help'");
  if (tune.out.empty() && !options.list) throw UsageError("tune needs --out FILE");
  const Selection& selection = options.selection;
  if (!options.settings.check || options.settings.dump || !selection.limits.empty() ||
      !selection.filters.empty() || selection.injection)
    throw UsageError("tune takes no --check none, --dump, --filter, --inject or limit on speed");
  if (is_workload) {
    const auto workload =
        std::make_shared<const Workload>(load_workload(replay, options.outputs, tune.out));
    options.launch.implied_ranks = workload->ranks;
    const JobKind job = replay_job(workload, replay);
    tune.plan = job.plan;
    tune.workload = job.workload;
  } else {
    sweep.collectives = parse_collectives(*collectives);
    complete_sweep(sweep);
    if (sweep.mesh) options.launch.implied_ranks = sweep.mesh->ranks();
    tune.plan = [&](const World& world) { return expand(sweep, world.hosts, world.racks); };
  }
  return run_tuning(tune, options, arguments);
}

}  // namespace collbench
