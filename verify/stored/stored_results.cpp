#include "verify/stored/stored_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/dates.h"
#include "base/version.h"
#include "reports/compare/scaling.h"
#include "reports/readers/results.h"
#include "reports/writers/view.h"
#include "verify/stored/older_outputs.h"
#include "verify/stored/stamps.h"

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

std::vector<Report> read_dated(const std::string& path, const Hints& hints,
                               const std::optional<std::string>& date) {
  const std::string given = date ? iso_date(parse_date(*date, "--date")) : "";
  std::vector<Report> reports = read_results(path, hints);
  for (Report& report : reports) {
    Setup& setup = report.setup;
    if (!setup.started.empty()) {
      if (date && given != setup.started)
        setup.warnings.push_back("ignored --date, as the log says " + setup.started);
      continue;
    }
    // The source of one run among several is no path.
    const bool is_folder = std::filesystem::is_directory(path);
    const std::string file =
        is_folder ? report.source.substr(0, report.source.rfind(" (run ")) : path;
    setup.started = date ? given : iso_date(time_of_file(file));
    if (!date) {
      setup.warnings.push_back(fmt::format(
          "the log has no date, so it has its file's time, {}; give --date", setup.started));
    }
  }
  return reports;
}

std::vector<OutputRequest> numbered_outputs(std::vector<OutputRequest> outputs,
                                            std::size_t launch) {
  for (OutputRequest& output : outputs) {
    if (launch == 1 || OutputFile(output.path).is_stream()) continue;
    output.path = numbered_path(output.path, launch);
  }
  return outputs;
}

}  // namespace

int compare_stored(const Words& sides, const Hints& hints, const Criteria& criteria,
                   const std::vector<OutputRequest>& outputs, const Labels& labels) {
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
  add_labels(report.setup, labels);
  publisher.write({&report, 1});
  publisher.print(table_of(report));
  return exit_code(report.verdict);
}

int import_log(const std::string& path, const Hints& hints, const std::optional<std::string>& date,
               std::vector<OutputRequest> outputs, const Labels& labels) {
  const Words inputs = files_at({&path, 1});
  const Publisher all(outputs, inputs);
  std::vector<Report> reports;
  try {
    reports = read_dated(path, hints, date);
    for (std::size_t launch = 2; launch <= reports.size(); ++launch)
      refuse_overwriting(open_outputs(numbered_outputs(outputs, launch)), inputs);
  } catch (const std::exception&) {
    for (const std::string& warning : older_launch_warnings(outputs, 1))
      all.print("# warning: " + warning + "\n");
    remove_older_outputs(outputs);
    throw;
  }
  std::ranges::copy(older_launch_warnings(outputs, reports.size()),
                    std::back_inserter(reports.front().setup.warnings));
  for (Report& report : reports) add_labels(report.setup, labels);
  // A stream has no name to number, so it gets all launches as one document where its format can.
  const auto is_joint = [](const OutputRequest& output) {
    return output.format.together != nullptr && OutputFile(output.path).is_stream();
  };
  std::vector<OutputRequest> joint;
  std::ranges::copy_if(outputs, std::back_inserter(joint), is_joint);
  std::erase_if(outputs, is_joint);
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

void rewrite_reports(const Words& paths, const Hints& hints, const std::optional<std::string>& by,
                     const std::vector<OutputRequest>& outputs, const Labels& labels) {
  const Publisher publisher(outputs, files_at(paths));
  std::vector<Report> reports;
  for (const std::string& path : paths)
    std::ranges::move(read_results(path, hints), std::back_inserter(reports));
  for (Report& report : reports) add_labels(report.setup, labels);
  if (by) {
    Report scaling = scale_by(reports, *by);
    stamp_as_new(scaling, labels);
    reports = {std::move(scaling)};
  }
  publisher.write(reports);
  for (const Report& report : reports) {
    if (outputs.empty()) publisher.print(table_of(report));
    if (outputs.empty() || report.setup.imported_from.empty()) continue;
    for (const std::string& warning : report.setup.warnings)
      publisher.print("# warning: " + report.source + ": " + warning + "\n");
  }
}

}  // namespace collbench
