#include "verify/stored/stored_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/version.h"
#include "reports/readers/results.h"
#include "reports/writers/view.h"

namespace collbench {
namespace {

Report compare_files(const std::string& before, const std::string& after, const Hints& hints,
                     const Criteria& criteria) {
  const std::vector<Report> baseline = read_results(before, hints);
  Report report = compare(baseline, read_results(after, hints), criteria);
  if (const Setup& old = baseline.front().setup; !old.imported_from.empty()) {
    for (const std::string& warning : old.warnings)
      report.setup.warnings.push_back("in the baseline, " + warning);
  }
  return report;
}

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

int compare_stored(const Words& sides, const Hints& hints, const Criteria& criteria,
                   const std::vector<OutputRequest>& outputs) {
  const Publisher publisher(outputs, files_at(sides));
  Report report;
  try {
    report = compare_files(sides[0], sides[1], hints, criteria);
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

int import_log(const std::string& path, const Hints& hints, std::vector<OutputRequest> outputs) {
  const std::vector<Report> reports = read_results(path, hints);
  const Words inputs = files_at({&path, 1});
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

void rewrite_reports(const Words& paths, const Hints& hints,
                     const std::vector<OutputRequest>& outputs) {
  const Publisher publisher(outputs, files_at(paths));
  std::vector<Report> reports;
  for (const std::string& path : paths)
    std::ranges::move(read_results(path, hints), std::back_inserter(reports));
  publisher.write(reports);
  for (const Report& report : reports) {
    if (outputs.empty()) publisher.print(table_of(report));
    if (outputs.empty() || report.setup.imported_from.empty()) continue;
    for (const std::string& warning : report.setup.warnings)
      publisher.print("# warning: " + report.source + ": " + warning + "\n");
  }
}

}  // namespace collbench
