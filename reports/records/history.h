#pragma once

// What `history` and `report --by` make of many reports. docs/report.schema.json describes each
// field.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "reports/records/outcome.h"

namespace collbench {

using Labels = std::map<std::string, std::string>;

/// Of one case in a history. The later ones need more attention.
enum class TrendOutcome : std::uint8_t {
  kRetired,
  kUnchanged,
  kChanged,
  kInconclusive,
  kMissing,
  kRegressed
};

struct CaseTrend {
  struct Stretch {
    std::uint64_t first_run = 0;  ///< Both index the series' runs.
    std::uint64_t last_run = 0;
    double first_us = 0;  ///< They differ only in a drift.
    double last_us = 0;
  };

  std::string id;
  TrendOutcome outcome = TrendOutcome::kInconclusive;
  std::string reason = {};
  double tolerance = 0;
  double present_us = 0;
  double best_us = 0;  ///< The fastest lasting level that counts.
  double noise = 0;    ///< A run's standard deviation, as a share of its level.
  std::vector<Stretch> levels = {};
  std::vector<std::optional<double>> times_us = {};  ///< One for each of the series' runs.
};

/// The runs of one sweep on one set-up, oldest first.
struct HistorySeries {
  struct Run {
    std::string started;
    std::string source = {};
    Verdict verdict = Verdict::kIncomplete;
    Labels labels = {};
  };

  std::string name;
  std::vector<Run> runs = {};
  std::vector<CaseTrend> cases = {};
};

struct LastingChange {
  std::string id;
  std::string series = {};
  std::uint64_t run = 0;     ///< The first after it, among the series' runs.
  std::string started = {};  ///< Of that run, as are the labels.
  Labels labels = {};
  Labels labels_before = {};
  std::string drifted_until = {};  ///< Empty for a step.
  double ratio = 0;                ///< Above 1 is slower.
  double before_us = 0;
  double after_us = 0;
  bool accepted = false;
  std::vector<std::string> differences = {};  ///< In the set-up, across it.
};

struct History {
  std::string method = {};
  std::string since = {};
  std::vector<LastingChange> changes = {};  ///< Newest first.
  std::vector<HistorySeries> series = {};
};

/// Cases against the number of ranks, or against a label.
struct Scaling {
  struct Point {
    std::uint64_t value = 0;  ///< Indexes `values`.
    Status status = Status::kSkipped;
    int reports = 0;
    std::optional<double> time_us = {};  ///< Medians over the reports; empty if one of them failed.
    std::optional<double> busbw_gb_s = {};
  };

  struct Row {
    std::string id;
    std::string setup = {};  ///< Empty unless there are several.
    std::uint64_t bytes = 0;
    std::vector<Point> points = {};
  };

  std::string by;
  std::vector<std::string> values = {};
  std::vector<Row> rows = {};
};

template <>
inline constexpr NameTable kNamesOf<TrendOutcome> = {
    "outcome",
    {{"retired"}, {"unchanged"}, {"changed"}, {"inconclusive"}, {"missing"}, {"regressed"}}};

}  // namespace collbench
