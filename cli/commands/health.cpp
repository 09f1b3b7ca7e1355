#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "verify/health/health_job.h"

namespace collbench {
namespace {

OptionGroup health_options(HealthOptions& own, bool& nagios, RunOptions& run) {
  return {
      "Health",
      {{"--budget", "TIME", "Longest time for the check, once started (default 30s)",
        last([&](auto text) { own.budget = parse_duration(text, "--budget"); })},
       {"--duration", "TIME",
        "Keep testing for this long, to find what flaps; it takes\nthe place of --budget",
        last([&](auto text) { own.duration = parse_duration(text, "--duration"); })},
       {"--tolerance", "PERCENT",
        "How much slower than the typical host is slow (default 10%);\na pass needs a run that "
        "would show twice as much",
        last([&](auto text) { own.terms.tolerance = parse_percent(text, "--tolerance"); })},
       {"--sizes", "SIZE",
        "The all_reduce's size (default: 256M on GPUs, else 1M), and\nthe most that a one-way "
        "transfer has",
        last([&](auto text) { own.size = parse_size(text, "--sizes"); })},
       {"--all-pairs", "", "Give no pass unless every pair was tried", set(own.terms.all_pairs)},
       {"--baseline", "FILE", "An earlier health report, to catch a fleet that is slow all over",
        last([&](auto text) { own.baseline = text; })},
       output_option(
           {"good-hosts", "Write the hosts that were cleared, one a line", good_hosts_writer},
           run.outputs),
       {"--nagios", "",
        "Print one line, and exit 0 (OK), 1 (slow), 2 (wrong data or a\nhang) or 3 (no verdict)",
        set(nagios)}}};
}

/// Hidden options still parse, so that the error can say why they do not apply.
void fit_run_options(Syntax& syntax) {
  for (OptionGroup& group : syntax.groups) {
    for (Option& option : group.options) {
      for (const char* const name : {"--check", "--combine", "--dump", "--filter", "--list"})
        option.is_hidden |= option.names == name;
      if (option.names == "--min-busbw")
        option.help = "host=400GB/s,pairs=40GB/s, or 40GB/s for every stage";
      if (option.names == "--timeout")
        option.help = "Longest time with no progress (default: half the budget)";
    }
  }
}

Presentation nagios_presentation() {
  return {nagios_view, [](ExitStatus status) { return nagios_code(status.code); }};
}

int run_health(const Words& arguments, bool& nagios) {
  constexpr const char* kHelp = R"(Usage: collbench health [OPTIONS]

Finds the slow or wrong host, rank, link or switch. It times checked transfers one way at a time,
between pairs of hosts and across racks, and runs checked all_reduce calls inside each host, in
pairs, along rails and over the whole job. On one host it pairs the ranks. It drains nothing.

Examples:
  srun --ntasks-per-node 8 collbench health --bad-hosts bad.txt --good-hosts good.txt
  mpirun collbench health --topology topology.conf --min-busbw host=400GB/s,pairs=40GB/s
  mpirun collbench health --duration 10m --html health.html
  collbench health --expect-gpus 8 --baseline accepted.json --nagios

Everyday options: --budget --tolerance --topology --bad-hosts --duration --html
)";
  HealthOptions own;
  RunOptions options;
  options.settings.timeout = {};
  Syntax syntax{kHelp, run_options(options, {health_options(own, nagios, options)})};
  fit_run_options(syntax);
  parse_command_line(syntax, arguments);
  if (!options.settings.check || !options.selection.filters.empty() || options.settings.dump ||
      options.list)
    throw UsageError(
        "health chooses its own cases and checks them all, so it takes no --check none, --filter, "
        "--list or --dump");
  // Any other time hides a slow rank.
  if (std::exchange(options.settings.combining, Combining::kSlowest) != Combining::kSlowest &&
      find_launcher().process == 0)
    fmt::print(stderr, "collbench: health times the slowest rank, so --combine is ignored\n");
  if (own.size && *own.size < kSmallestProbeBytes)
    throw UsageError("--sizes must be at least 8 bytes");
  const JobKind job = health_job(own, options);
  return run_job(job, options, arguments, nagios ? nagios_presentation() : Presentation{});
}

}  // namespace

int health_command(const Words& arguments) {
  bool nagios = false;
  try {
    return run_health(arguments, nagios);
  } catch (const std::exception& error) {
    if (!nagios && std::ranges::count(arguments, "--nagios") == 0) throw;
    return refuse(error, nagios_presentation());
  }
}

}  // namespace collbench
