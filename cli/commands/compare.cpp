#include "base/errors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "verify/stored/stored_results.h"

namespace collbench {

int compare_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench compare BASELINE CANDIDATE [OPTIONS]

Judges stored results. Each side is a report, a log of nccl-tests, OSU or IMB, or a folder with one
for each launch. It exits 5 for a regression, 3 for wrong data and 6 if it cannot tell.

Examples:
  collbench compare baseline/ candidate/ --tolerance 20%,1M:1G=5% --html compare.html
  collbench compare old-all_reduce_perf.log new.json --collective all_reduce --allow calls

Everyday options: --tolerance --allow --html --markdown
)";
  Criteria criteria;
  Hints hints;
  std::vector<OutputRequest> outputs;
  Labels labels;
  Syntax syntax{kHelp,
                {criteria_options(criteria), hint_options(hints), format_options(outputs, labels)}};
  syntax.groups.front().options.push_back(
      {"--budget", "TIME", "Ignored, so that one config can serve gate too",
       last([](auto text) { parse_duration(text, "--budget"); })});
  const Words sides = parse_with_operands(syntax, arguments);
  if (sides.size() != 2)
    throw UsageError("compare takes two files or folders: BASELINE and CANDIDATE");
  return compare_stored(sides, hints, criteria, outputs, labels);
}

}  // namespace collbench
