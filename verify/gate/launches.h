#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/clock.h"
#include "reports/records/report.h"

namespace collbench {

/// Launches one collbench command line again and again, and keeps each report and log in a folder.
class Launches {
 public:
  /// `command` is for a shell. It gets `--json FILE` at its end, or the file in place of {report}.
  /// Throws a UsageError if the folder has files already.
  Launches(std::string command, std::filesystem::path folder);

  struct Outcome {
    /// Its verdict is that of the launch as a whole.
    Report report = {};
    int signal = 0;  ///< That interrupted this process.
    bool is_late = false;
  };

  /// A launch that failed leaves a report that says so, and one that was cut short has its report
  /// set aside. Throws a UsageError if the command is refused.
  Outcome next(std::optional<Clock::time_point> deadline = {});

  /// Replaces the last launch's report, so that `compare` later knows what this process does.
  void record(Report report) const;

 private:
  std::filesystem::path last_report() const;

  std::string command_;
  std::filesystem::path folder_;
  int count_ = 0;
};

}  // namespace collbench
