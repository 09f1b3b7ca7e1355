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
  collbench import all_reduce_perf.log --label commit=1a2b3c --json baseline.json
  collbench import osu_allgather.txt --ranks 16 --csv -

Everyday options: --json --label --date
)";
  Hints hints;
  std::vector<OutputRequest> outputs;
  Labels labels;
  std::optional<std::string> date;
  OptionGroup unsaid = hint_options(hints);
  unsaid.options.push_back({"--date", "DATE",
                            "When it ran (default: the file's time, with a warning)",
                            last([&](auto text) { date = text; })});
  const Words logs =
      parse_with_operands({kHelp, {unsaid, format_options(outputs, labels)}}, arguments);
  if (logs.size() != 1) throw UsageError("import takes one log");
  return import_log(logs.front(), hints, date, outputs, labels);
}

}  // namespace collbench
