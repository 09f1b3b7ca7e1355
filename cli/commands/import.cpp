#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "verify/stored/stored_results.h"

namespace collbench {

int import_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench import LOG --json OUT [OPTIONS]

Reads the output of nccl-tests or rccl-tests (text or -J), OSU or IMB; - is standard input. If the
log has several launches of the same cases, the second goes to OUT-2.json, and so on.

Examples:
  collbench import all_reduce_perf.log --json baseline.json
  collbench import osu_allgather.txt --ranks 16 --csv -
)";
  Hints hints;
  std::vector<OutputRequest> outputs;
  const Words logs =
      parse_with_operands({kHelp, {hint_options(hints), format_options(outputs)}}, arguments);
  if (logs.size() != 1) throw UsageError("import takes one log");
  return import_log(logs.front(), hints, outputs);
}

}  // namespace collbench
