#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// What a history keeps of one report, which is little, as it may have thousands.
struct DatedRun {
  struct Time {
    std::uint32_t item;  ///< Indexes the cases of `DatedRuns`.
    std::uint32_t calls_per_sample;
    double median_us;
  };

  struct Conditions {
    std::string setup;  ///< What must be alike for times to be one line.
    std::map<std::string, std::string> aspects;
    std::set<std::string> hosts;

    bool operator==(const Conditions&) const = default;
  };

  std::chrono::sys_seconds started;
  HistorySeries::Run record;
  std::string summary;
  bool is_self_dated;
  std::shared_ptr<const Conditions> conditions = {};
  std::uint64_t content = 0;  ///< A hash of what it found.
  std::vector<Time> times = {};
};

/// Gathers a history's runs, in any order.
class DatedRuns {
 public:
  struct Item {
    std::string id;
    std::uint64_t bytes;
  };

  void add(const Report& report, std::chrono::sys_seconds started);

  /// Keeps one of each report that was given twice, and returns the sources of the others. A report
  /// with no date of its own is known by its times alone, as a copy of a file has a new date.
  std::vector<std::string> drop_repeats();

  const std::vector<DatedRun>& runs() const { return runs_; }
  const std::vector<Item>& cases() const { return cases_; }

 private:
  std::vector<DatedRun> runs_;
  std::vector<Item> cases_;
  std::unordered_map<std::string, std::uint32_t> places_;
};

/// The runs of one sweep on one set-up.
struct RunSeries {
  std::string name;
  std::vector<const DatedRun*> runs;  ///< Oldest first.
  bool is_current = true;             ///< Whether it is still being run.
  bool is_overdue = false;            ///< It has missed a turn while another on its set-up went on.
};

/// Runs are one series if their set-ups are alike, and cases that they have in common link them.
/// A run with no times is in none. The series with the newest run comes first.
std::vector<RunSeries> series_of(const DatedRuns& all);

/// The runs that speak for the present: the last of each current series, which are several
/// if they began together, and those with no times
/// that no later run has made up for.
std::vector<const DatedRun*> newest_runs(const DatedRuns& all,
                                         const std::vector<RunSeries>& series);

}  // namespace collbench
