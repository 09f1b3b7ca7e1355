#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "reports/readers/results.h"

namespace collbench {
namespace {

constexpr const char* kImportUsage = R"(Usage: collbench import LOG --json OUT [OPTIONS]

Reads the output of nccl-tests or rccl-tests (text or -J), OSU or IMB; - is standard input. If the
log has several launches of the same cases, the second goes to OUT-2.json, and so on.
)";

constexpr const char* kImportExamples =
    R"(  collbench import all_reduce_perf.log --json baseline.json
  collbench import osu_allgather.txt --ranks 16 --csv -
)";

std::vector<OutputRequest> numbered_outputs(std::vector<OutputRequest> outputs,
                                            std::size_t launch) {
  for (OutputRequest& output : outputs) {
    if (launch == 1 || OutputFile(output.path).is_stream()) continue;
    std::filesystem::path path = output.path;
    output.path = path.replace_filename(
        fmt::format("{}-{}{}", path.stem().string(), launch, path.extension().string()));
  }
  return outputs;
}

}  // namespace

int import_command(const Words& arguments) {
  Hints hints;
  std::vector<OutputRequest> outputs;
  const Words logs = parse_with_operands(
      {kImportUsage, {hint_options(hints), format_options(outputs)}, kImportExamples},
      {arguments.begin() + 1, arguments.end()});
  if (logs.size() != 1) throw UsageError("import takes one log");
  const std::vector<Report> reports = read_results(logs.front(), hints);
  const Words inputs = files_at(logs);
  // A stream has no name to number, so it gets all launches as one document where its format can.
  const auto is_joint = [](const OutputRequest& output) {
    return output.format.together != nullptr && OutputFile(output.path).is_stream();
  };
  std::vector<OutputRequest> joint;
  std::ranges::copy_if(outputs, std::back_inserter(joint), is_joint);
  const Publisher all(outputs, inputs);
  std::erase_if(outputs, is_joint);
  for (std::size_t launch = 2; launch <= reports.size(); ++launch)
    refuse_overwriting(open_outputs(numbered_outputs(outputs, launch)), inputs);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::vector<OutputRequest> own = numbered_outputs(outputs, i + 1);
    Publisher(own).write({&reports[i], 1});
    if (reports.size() > 1)
      all.print(fmt::format("# launch {} of {}{}\n", i + 1, reports.size(),
                            own.empty() ? "" : ", written to " + own.front().path));
    all.print(table_of(reports[i]));
  }
  Publisher(joint).write(reports);
  return exit_code(std::ranges::max_element(reports, {}, &Report::verdict)->verdict);
}

}  // namespace collbench
