#include "verify/gate/launches.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <system_error>

#include "base/errors.h"
#include "base/file_descriptor.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/version.h"
#include "reports/readers/json_report.h"
#include "reports/records/verdict.h"
#include "reports/writers/formats.h"
#include "transports/launch/supervise.h"
#include "verify/gate/reporting_command.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// collbench's own message if it gave one, or else the first thing that was said.
std::string complaint_in(const fs::path& log) {
  std::ifstream stream(log);
  std::string first;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with("collbench: ")) return line.substr(11, 300);
    if (first.empty() && line.find_first_not_of("- ") != std::string::npos &&
        !line.starts_with('#'))
      first = line.substr(0, 300);
  }
  return first;
}

}  // namespace

Launches::Launches(std::string command, fs::path folder)
    : command_(std::move(command)), folder_(std::move(folder)) {
  std::error_code error;
  if (exists(folder_, error) && !(is_directory(folder_) && fs::is_empty(folder_)))
    throw UsageError("{} is not an empty folder, and launches of two runs must not mix",
                     folder_.string());
  create_directories(folder_, error);
  if (error) throw UsageError("cannot make {}: {}", folder_.string(), error.message());
}

Launches::Outcome Launches::next(std::optional<Clock::time_point> deadline) {
  ++count_;
  const fs::path report = last_report();
  const fs::path log = fs::path(report).replace_extension("log");
  const FileDescriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (output.get() < 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + log.string());
  const ReportingCommand command(command_, report);
  const auto [code, signal, is_late] =
      supervise({"/bin/sh", "-c", command.line()}, output.get(), deadline);

  Outcome outcome{exists(report) ? read_json_report(report) : Report{}, signal, is_late};
  Report& own = outcome.report;
  own.source = report;
  const bool has_ended = own.verdict != Verdict::kIncomplete;
  // Wrong data stays wrong, whatever then became of the launch.
  if (has_wrong_data(own)) {
    own.verdict = Verdict::kWrong;
    return outcome;
  }
  if (signal != 0 || is_late) {
    if (std::error_code none; !has_ended)
      rename(report, fs::path(report).replace_extension("unfinished"), none);
    return outcome;
  }
  const std::string failure = fmt::format(
      "{} exited {}{}: {} (see {})", shell_word(command_), code,
      exists(report)
          ? ""
          : " with no report, so if it does not end in collbench, give that --json {report}",
      complaint_in(log), log.string());
  if (!exists(report) && (code == kUsageExitCode || code == 0 || code == 127)) {
    const std::string cause = complaint_in(log);
    // If nothing was measured, the folder is left fit for the corrected command.
    if (count_ == 1) {
      remove(log);
    } else {
      record({Verdict::kError, failure});
    }
    throw UsageError(code == 0 ? fmt::format("{} wrote no report; it must end in a collbench "
                                             "command, or have --json {{report}}",
                                             shell_word(command_))
                               : fmt::format("{} was refused: {}", shell_word(command_), cause));
  }
  // Wrappers and the drop-in have their own codes for a slow run, but not those of a signal.
  const bool has_failed =
      own.verdict <= Verdict::kUnchecked ? code != 0 : own.verdict <= Verdict::kSlow && code > 128;
  if (!has_ended || has_failed) {
    own.verdict = code == exit_code(Verdict::kTimeout) ? Verdict::kTimeout : Verdict::kError;
    own.summary = failure;
    record(own);
  }
  return outcome;
}

void Launches::record(Report report) const {
  if (report.setup.version.empty()) report.setup.version = collbench_version();
  OutputFile(last_report()).write(json_writer()(report));
}

fs::path Launches::last_report() const { return folder_ / fmt::format("{:04}.json", count_); }

}  // namespace collbench
