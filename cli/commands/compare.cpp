#include "base/errors.h"
#include "base/quantities.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "reports/readers/results.h"

namespace collbench {
namespace {

constexpr const char* kCompareUsage = R"(Usage: collbench compare BASELINE CANDIDATE [OPTIONS]

Judges stored results. Each side is a report, a log of nccl-tests, OSU or IMB, or a folder with one
for each launch. It exits 5 for a regression, 3 for wrong data and 6 if it cannot tell.
)";

constexpr const char* kCompareExamples =
    R"(  collbench compare baseline/ candidate/ --tolerance 20%,1M:1G=5% --html compare.html
  collbench compare old-all_reduce_perf.log new.json --collective all_reduce --allow calls
)";

Report compare_stored(const std::string& before, const std::string& after, const Hints& hints,
                      const Criteria& criteria) {
  const std::vector<Report> baseline = read_results(before, hints);
  Report report = compare(baseline, read_results(after, hints), criteria);
  if (const Setup& old = baseline.front().setup; !old.imported_from.empty()) {
    for (const std::string& warning : old.warnings)
      report.setup.warnings.push_back("in the baseline, " + warning);
  }
  return report;
}

}  // namespace

int compare_command(const Words& arguments) {
  Criteria criteria;
  Hints hints;
  std::vector<OutputRequest> outputs;
  Syntax syntax{kCompareUsage,
                {criteria_options(criteria), hint_options(hints), format_options(outputs)},
                kCompareExamples};
  syntax.groups.front().options.push_back(
      {"--budget", "TIME", "Ignored, so that one config can serve gate too",
       last([](auto text) { parse_duration(text, "--budget"); })});
  const Words sides = parse_with_operands(syntax, {arguments.begin() + 1, arguments.end()});
  if (sides.size() != 2)
    throw UsageError("compare takes two files or folders: BASELINE and CANDIDATE");
  const Publisher publisher(outputs, files_at(sides));
  Report report;
  try {
    report = compare_stored(sides[0], sides[1], hints, criteria);
  } catch (const std::exception& error) {
    // An earlier pass must not outlive this. Claiming first would add files to a side's folder.
    publisher.claim(
        {.summary = error.what(), .setup = {.version = std::string(collbench_version())}});
    throw;
  }
  report.setup.version = collbench_version();
  publisher.write({&report, 1});
  publisher.print(table_of(report));
  return exit_code(report.verdict);
}

}  // namespace collbench
