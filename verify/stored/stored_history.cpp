#include "verify/stored/stored_history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>
#include <string>

#include "base/dates.h"
#include "base/errors.h"
#include "base/text_file.h"
#include "reports/history/segmentation.h"
#include "reports/readers/results.h"
#include "reports/writers/view.h"
#include "verify/stored/stamps.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// Hidden files are not the user's: they are drafts, links of a launch, or a repository's.
void add_files_under(const fs::path& path, Words& files, std::set<fs::path>& folders) {
  std::error_code error;
  if (!is_directory(path, error)) return files.push_back(path);
  if (!folders.insert(fs::weakly_canonical(path, error)).second) return;
  std::set<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (entry.path().filename().native().starts_with('.')) continue;
    if (entry.is_other())
      throw UsageError("{} is neither a file nor a folder", entry.path().string());
    entries.insert(entry.path());
  }
  if (error) throw UsageError("cannot read {}: {}", path.string(), error.message());
  for (const fs::path& entry : entries) add_files_under(entry, files, folders);
}

/// Reads one file at a time, and accounts for each that gives no run.
class HistoryFiles {
 public:
  HistoryFiles(const Words& paths, const HistoryOptions& options)
      : named_(paths.begin(), paths.end()), options_(options) {
    std::set<fs::path> folders;
    for (const std::string& path : paths) add_files_under(path, files_, folders);
    for (const OutputFile& output : open_outputs(options.outputs)) outputs_.insert(output.path());
    // An earlier history's page may lie among the reports, but no output may replace a run.
    std::erase_if(files_, [&](const std::string& file) { return is_earlier_output(file); });
  }

  const Words& files() const { return files_; }

  Report judge() {
    for (const std::string& file : files_) read(file);
    if (!unread_.empty()) {
      throw UsageError("{} cannot be read, and a history leaves none out:\n  {}",
                       counted(unread_.size(), "file"), fmt::join(unread_, "\n  "));
    }
    if (runs_.runs().empty())
      throw UsageError("there is no report or log of a sweep in {}",
                       listed(Words(named_.begin(), named_.end())));
    if (options_.date && dateless_.size() > 1)
      throw UsageError("--date is for one file, but these have no date: " + listed(dateless_));
    const Words repeated = runs_.drop_repeats();
    HistoryCriteria criteria = options_.criteria;
    // A wrong clock must not hide the run that really is the newest.
    if (!future_.empty() && future_.size() < kLastingRuns) criteria.present = present_;
    Report report = judge_history(runs_, criteria);
    const auto warn = [&](const Words& files, std::string_view text) {
      if (!files.empty())
        report.setup.warnings.push_back(fmt::format("{}: {}", text, listed(files)));
    };
    if (!options_.date) warn(dateless_, "dated by the file's time, for want of a date in it");
    warn(future_, "dated in the future, and so taken for the newest");
    warn(repeated, "counted once, as they repeat another report");
    warn(companions_, "left out in favour of the report of the same name");
    warn(foreign_, "left out, as they are not of sweeps");
    return report;
  }

 private:
  /// A damaged report or log must not pass for one, so it is known by how a history begins.
  bool is_earlier_output(const std::string& file) const {
    std::error_code unknown;
    if (named_.contains(file) || !outputs_.contains(fs::weakly_canonical(file, unknown)))
      return false;
    try {
      TextFile text(file);
      const std::string_view start = text.preview();
      for (const char* const own : {"<!doctype html>", "<?xml ", "### collbench: ", "id,series,"})
        if (start.starts_with(own)) return true;
      return read_results(file, options_.hints).front().history.has_value();
    } catch (const UsageError&) {
      return false;
    }
  }

  /// A launch's console log or page, as `repeat` and `--html` leave beside its report.
  bool is_companion(const std::string& file) const {
    const auto has_beside = [&](const char* extension) {
      std::error_code unknown;
      return exists(fs::path(file).replace_extension(extension), unknown);
    };
    if (named_.contains(file) || file.ends_with(".json") || file.ends_with(".unfinished"))
      return false;
    return has_beside("json") || has_beside("unfinished");
  }

  /// A run that failed before its first row is still a run, unless its own report says so already.
  std::vector<Report> reports_in(const std::string& file) const {
    try {
      return read_results(file, options_.hints);
    } catch (const RowlessRunError& error) {
      if (is_companion(file)) throw;
      return {{.verdict = error.failure.verdict, .summary = error.failure.reason, .source = file}};
    }
  }

  void read(const std::string& file) {
    try {
      bool is_dateless = false;
      const std::vector<Report> reports = reports_in(file);
      const bool has_failure =
          std::ranges::max_element(reports, {}, &Report::verdict)->verdict > Verdict::kUnchecked;
      if (is_companion(file) && !has_failure) return companions_.push_back(file);
      for (const Report& report : reports) {
        if (!is_sweep(report)) {
          foreign_.push_back(report.source);
          continue;
        }
        const std::string& started = report.setup.started;
        is_dateless |= started.empty();
        const auto date = started.empty() ? options_.date.value_or(time_of_file(file))
                                          : parse_date(started, file + ": its start");
        if (date > present_) future_.push_back(report.source);
        runs_.add(report, date);
      }
      if (is_dateless) dateless_.push_back(file);
    } catch (const UsageError& error) {
      if (is_companion(file)) return companions_.push_back(error.what());
      unread_.emplace_back(error.what());
    }
  }

  std::set<std::string> named_;
  const HistoryOptions& options_;
  /// With a day to spare for time zones.
  std::chrono::sys_seconds present_{std::chrono::seconds(std::time(nullptr)) +
                                    std::chrono::days(1)};
  Words files_;
  std::set<fs::path> outputs_;
  DatedRuns runs_;
  Words unread_;
  Words dateless_;
  Words future_;
  Words companions_;
  Words foreign_;
};

}  // namespace

int publish_history(const Words& paths, const HistoryOptions& options) {
  HistoryFiles files(paths, options);
  const Publisher publisher(options.outputs, files.files());
  Report report;
  try {
    report = files.judge();
  } catch (const std::exception& error) {
    report = refusal_report(error, options.labels);
    report.history.emplace();
    publisher.claim(report);
    throw;
  }
  stamp_as_new(report, options.labels);
  publisher.write({&report, 1});
  publisher.print(table_of(report));
  return exit_code(report.verdict);
}

}  // namespace collbench
