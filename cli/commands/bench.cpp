#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "cli/options/sweep_options.h"
#include "verify/tune/algorithm_cases.h"

namespace collbench {

int bench_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench COLLECTIVE[,COLLECTIVE...] [OPTIONS]
       collbench COMMAND [OPTIONS]

Times the named collectives, or `all` of them, and checks the result of every call that it times.

Examples:
  collbench all_reduce --sizes 8:64M
  collbench all_gather,reduce_scatter -d bf16 --mesh dp=2,tp=4 --axes tp --sizes 1M:1G:x4
  mpirun -np 16 collbench all --sizes 8:16M --dtypes all --json report.json
  collbench all_to_all --ranks 3 --counts 6 --data rank --dump -

Everyday options: --sizes --dtypes --transport --ranks --iters --min-busbw --json --html

Commands, each with a --help of its own:
  collbench verify                                 Run the conformance suite, or a soak
  collbench health                                 Find the bad host, link or switch
  collbench replay TRACE...                        Run a real job's collectives, from its trace
  collbench tune COLLECTIVE --out FILE             Find the fastest algorithms that are right
  collbench gate --baseline CMD --candidate CMD    Launch both in turn until there is a verdict
  collbench compare BASELINE CANDIDATE             Judge stored results
  collbench history PATH...                        Date each change in a folder of reports
  collbench repeat N --out DIR -- CMD              Launch a command N times, to make a baseline
  collbench import LOG --json OUT                  Read nccl-tests, rccl-tests, OSU or IMB output
  collbench report REPORT... --html OUT            Write stored reports in other formats
  collbench nccl-tests COLLECTIVE -b 8 -e 1G -f 2  Take nccl-tests' flags, and give its output
  collbench reshard                                Time and check a change of a tensor's layout
  collbench selftest                               Show that injected faults are caught and named
  collbench info                                   Show transports, devices and versions
  collbench kernels                                Measure the fill, check and reduce kernels
  collbench help --man, collbench help --completion, collbench --version

Collectives:
  all_reduce, reduce, broadcast, all_gather, all_gather_v, gather, scatter, reduce_scatter,
  all_to_all, all_to_all_v, collective_permute, barrier

Exit codes:
  0 pass, 1 error, 2 bad usage, 3 wrong data, 4 hang, 5 slow, 6 no verdict,
  or 128 plus the signal that interrupted the run

Environment:
  RANK, WORLD_SIZE, MASTER_ADDR, MASTER_PORT   Where NCCL and Gloo ranks meet with no MPI
  GLOO_SOCKET_IFNAME                           The network interfaces that Gloo uses
  COLLBENCH_PORT, COLLBENCH_TOKEN              The control channel's port, and its secret
  COLLBENCH_ALONE                              With 1, a process ignores its launcher
  SLURMD_NODENAME, SLURM_TOPOLOGY_ADDR         A host's name in a topology, and its switches
)";
  Sweep sweep;
  RunOptions options;
  Words algorithms;
  OptionGroup cases = sweep_options(sweep);
  cases.options.push_back(algorithms_option(algorithms));
  Syntax syntax{kHelp, run_options(options, {cases, tensor_options(sweep)}), "collectives",
                parse_collectives, false};
  syntax.operand_choices = names_of<Collective>("all");
  const std::optional<std::string> collectives = parse_command_line(syntax, arguments);
  if (!collectives) throw UsageError("name a collective, as in 'collbench all_reduce'; see --help");
  sweep.collectives = parse_collectives(*collectives);
  complete_sweep(sweep);
  if (!sweep.matrices.empty() && sweep.groups.empty())
    options.launch.implied_ranks = sweep.matrices.front()->members();
  if (sweep.mesh) options.launch.implied_ranks = sweep.mesh->ranks();
  const auto plan = [&](const World& world) { return expand(sweep, world.hosts, world.racks); };
  const JobKind kind = with_algorithms({plan}, algorithms, options.launch);
  return run_job(kind, options, arguments);
}

}  // namespace collbench
