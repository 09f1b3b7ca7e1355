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
  collbench report runs/ --by ranks --html scaling.html

Everyday options: --html --csv --by
)";
  Hints hints;
  std::vector<OutputRequest> outputs;
  Labels labels;
  std::optional<std::string> by;
  const OptionGroup scaling{
      "Scaling",
      {with_choices({"ranks"},
                    {"--by", "WHAT", "Plot and tabulate them against ranks, or a label's key",
                     last([&](auto text) { by = text; })})}};
  const Words paths = parse_with_operands(
      {kHelp, {scaling, format_options(outputs, labels), hint_options(hints)}}, arguments);
  if (paths.empty()) throw UsageError("report needs a file to read");
  rewrite_reports(paths, hints, by, outputs, labels);
  return 0;
}

}  // namespace collbench
