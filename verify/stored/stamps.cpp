#include "verify/stored/stamps.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "base/dates.h"
#include "base/version.h"

namespace collbench {

std::chrono::sys_seconds time_of_file(const std::string& path) {
  struct stat file {};
  const bool is_known = (path == "-" ? fstat(0, &file) : stat(path.c_str(), &file)) == 0;
  return std::chrono::sys_seconds(
      std::chrono::seconds(is_known && S_ISREG(file.st_mode) ? file.st_mtime : std::time(nullptr)));
}

void stamp_as_new(Report& report, const Labels& labels) {
  report.setup.version = collbench_version();
  report.setup.started =
      iso_date(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
  add_labels(report.setup, labels);
}

Report refusal_report(const std::exception& error, const Labels& labels) {
  Report report{Verdict::kError, error.what()};
  std::ranges::replace(report.summary, '\n', ' ');
  stamp_as_new(report, labels);
  return report;
}

}  // namespace collbench
