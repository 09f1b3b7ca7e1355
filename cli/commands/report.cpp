#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "verify/stored/stored_results.h"

namespace collbench {

int report_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench report REPORT... [OPTIONS]

Writes stored reports, logs or folders of them in other formats, or with none prints their tables.
It exits 0 whatever their verdicts.

Examples:
  collbench report old.json new.json --html both.html
)";
  Hints hints;
  std::vector<OutputRequest> outputs;
  const Words paths =
      parse_with_operands({kHelp, {format_options(outputs), hint_options(hints)}}, arguments);
  if (paths.empty()) throw UsageError("report needs a file to read");
  rewrite_reports(paths, hints, outputs);
  return 0;
}

}  // namespace collbench
