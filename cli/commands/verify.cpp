#include "base/clock.h"
#include "base/errors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "cli/options/sweep_options.h"
#include "verify/soak/soak.h"
#include "verify/suites/suites.h"
#include "verify/tune/algorithm_cases.h"

namespace collbench {

int verify_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench verify [quick|full] [OPTIONS]

Runs the conformance suite, or with --duration a soak of cases drawn at random. Each failure comes
with the command that repeats it.

Examples:
  collbench verify --ranks 4
  mpirun -np 8 collbench verify --level full --profile platform.toml --junit verify.xml
  collbench verify --filter 'frameworks/*'
  collbench verify --duration 8h --json soak.json

Everyday options: --transport --ranks --level --duration --filter --profile --junit
)";
  RunOptions options;
  std::optional<Level> level;
  std::optional<Duration> soak;
  Words algorithms;
  const auto set_level = [&](std::string_view text) { level = parse_value<Level>(text); };
  const OptionGroup own{
      "Suite",
      {with_choices(names_of<Level>(),
                    {"--level", "LEVEL", "quick (default) or full", last(set_level)}),
       {"--duration", "TIME", "Soak: keep drawing new cases for this long",
        last([&](auto text) { soak = parse_duration(text, "--duration"); })},
       algorithms_option(algorithms)}};
  Syntax syntax{kHelp, run_options(options, {own}), "quick or full"};
  syntax.operand_choices = names_of<Level>();
  if (const auto word = parse_command_line(syntax, arguments)) set_level(*word);
  if (soak && (level || options.list || options.settings.dump || !algorithms.empty())) {
    throw UsageError(
        "a soak draws its own cases, so --duration goes with no level, --list, --dump or "
        "--algorithms");
  }
  Settings& settings = options.settings;
  if (!settings.check) throw UsageError("verify cannot run with --check none");
  settings.iters = settings.iters.value_or(level == Level::kFull || soak ? 4 : 2);
  settings.warmup = settings.warmup.value_or(0);
  if (soak) return run_job(soak_job(*soak, options.selection), options, arguments);
  const auto plan = [&](auto hosts) {
    return conformance_suite(level.value_or(Level::kQuick), hosts);
  };
  const JobKind kind = with_algorithms({plan, Purpose::kSuite}, algorithms, options.launch);
  return run_job(kind, options, arguments);
}

}  // namespace collbench
