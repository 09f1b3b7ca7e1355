#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "cli/options/sweep_options.h"

namespace collbench {

int reshard_command(const Words& arguments) {
  constexpr const char* kHelp =
      R"(Usage: collbench reshard --mesh AXES --global-shape SHAPE --from LAYOUT --to LAYOUT [OPTIONS]

Takes a sharded tensor from one layout to another with collectives along mesh axes, times that, and
checks every shard against the global tensor. A layout has an entry for each dimension: the mesh
axis that cuts it, several joined by +, or _ for none.

Examples:
  collbench reshard --mesh x=2,y=2 --global-shape 64x32 --from x,_ --to _,y
  collbench reshard --mesh dp=2,tp=4 --global-shape 8x1024x512 --from dp+tp,_,_ --to dp,_,tp -d bf16

Everyday options: --mesh --global-shape --from --to --dtypes
)";
  RunOptions options;
  Sweep sweep;
  Shape global;
  std::string from;
  std::string to;
  const OptionGroup own{
      "Tensor",
      {mesh_option(sweep),
       {"--global-shape", "SHAPE", "Of the whole tensor, as in 64x32",
        last([&](auto text) { global = parse_shape(text, "--global-shape"); })},
       {"--from", "LAYOUT", "How it is sharded before", last([&](auto text) { from = text; })},
       {"--to", "LAYOUT", "And after", last([&](auto text) { to = text; })},
       dtypes_option(sweep)}};
  const Syntax syntax{kHelp, run_options(options, {own})};
  parse_command_line(syntax, arguments);
  if (!sweep.mesh || global.empty() || from.empty() || to.empty()) {
    throw UsageError(
        "reshard needs --mesh, --global-shape, --from and --to; see 'collbench reshard --help'");
  }
  const auto reshard = std::make_shared<const Reshard>(*sweep.mesh, global, from, to);
  options.launch.implied_ranks = sweep.mesh->ranks();
  const auto plan = [&](std::span<const std::string> hosts) {
    return expand(reshard, sweep.dtypes, static_cast<int>(hosts.size()));
  };
  return run_job({plan}, options, arguments);
}

}  // namespace collbench
