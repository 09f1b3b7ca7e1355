#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "reports/readers/import.h"
#include "reports/readers/log_lines.h"

namespace collbench {

/// Knows the lines of one tool. `read_log` decides where its runs begin and end, and how they
/// ended.
class LogReader {
 public:
  virtual ~LogReader() = default;

  /// For a line that may be the first of a run, its place among such lines in the order in which
  /// the tool prints them, from 1. For any other, 0.
  virtual int opening(const LogLine& line) const = 0;

  /// The line that opens the run is taken next.
  virtual LoggedRun& begin_run() = 0;
  /// `place` is what `opening` gave before any run was begun for this line.
  virtual void take(const LogLine& line, int place) = 0;
  virtual bool has_footer() const = 0;

  /// What shows that the run is cut short, to follow "a run"; empty if nothing does.
  virtual std::string end_run() = 0;
};

std::unique_ptr<LogReader> nccl_tests_reader(Import& import);
std::unique_ptr<LogReader> osu_reader(Import& import);
std::unique_ptr<LogReader> imb_reader(Import& import);

/// For a table that was cut out of a run, and so has neither its first lines nor its last.
constexpr std::string_view kExcerptWarning =
    "a table has no header and no footer, so the log does not show how its run ended";

}  // namespace collbench
