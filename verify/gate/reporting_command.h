#pragma once

#include <filesystem>
#include <string>

namespace collbench {

/// A shell line that writes its report to a given file, whatever characters that file's path has.
///
/// No quoting suits every place that {report} may stand in, such as the argument of `sh -c` or of
/// ssh. So a path that a shell could misread goes through a link, which lives as long as this.
class ReportingCommand {
 public:
  /// Puts the file in place of each {report}, or else adds `--json FILE` at the end.
  ReportingCommand(std::string command, const std::filesystem::path& report);
  ReportingCommand(const ReportingCommand&) = delete;
  ReportingCommand& operator=(const ReportingCommand&) = delete;
  ~ReportingCommand();

  const std::string& line() const { return line_; }

 private:
  std::string line_;
  std::filesystem::path link_;
};

}  // namespace collbench
