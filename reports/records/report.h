#pragma once

// What a run found, as plain values. docs/report.schema.json describes each field.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/names.h"
#include "reports/records/earned_status.h"
#include "reports/records/history.h"
#include "reports/records/outcome.h"
#include "reports/records/tuning.h"
#include "reports/records/workload_summary.h"

namespace collbench {

/// Microseconds for one call, over the samples.
struct Times {
  double median = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  std::optional<double> p90 = {};  ///< Only where each sample is one call, as is p99.
  std::optional<double> p99 = {};
};

struct Figures {
  Times time_us;
  double algbw_gb_s = 0;
  double busbw_gb_s = 0;
};

struct GroupResult {
  std::vector<int> ranks;
  Figures figures;
  EarnedStatus status = {};
};

/// Wrong elements in one buffer of one rank after one call.
struct DataError {
  int rank = 0;
  std::string host = {};
  ErrorKind kind = ErrorKind::kUnexplained;
  std::optional<int> source_rank = {};
  std::uint64_t call = 0;  ///< From 0, warm-up included.
  std::string buffer = {};
  std::int64_t index = 0;  ///< Of the first wrong element. An overrun's is outside the buffer.
  std::int64_t last_index = 0;
  std::uint64_t wrong = 0;
  std::string expected = {};
  std::string actual = {};
  std::string message = {};
  std::size_t instruction = 0;                   ///< Of the case's program. It is not stored.
  std::optional<std::uint64_t> trace_call = {};  ///< In a replay: the call's place, from 1.
};

/// Errors of one kind and source in one case.
struct ErrorTally {
  ErrorKind kind = ErrorKind::kUnexplained;
  std::optional<int> source_rank = {};
  std::uint64_t errors = 0;
  std::vector<int> ranks = {};  ///< Sorted.
};

/// How far inexact reductions were from a reference. Errors are relative; see docs/verification.md.
struct Rounding {
  double largest_error = 0;
  double bound = 0;
  std::optional<bool> repeatable = {};  ///< Whether calls on the same inputs gave the same bits.
};

/// One rank's elements, in decimal, around a case's last call.
struct RankDump {
  int rank = 0;
  std::optional<std::vector<std::string>> input = {};
  std::optional<std::vector<std::string>> output = {};
};

/// The fields of a case that are not at their defaults, as they end its id.
using Qualifiers = std::vector<std::pair<std::string, std::string>>;

struct Result {
  std::string id;
  std::string collective = {};
  std::string dtype = {};
  std::string op = {};
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  bool in_place = false;
  std::optional<int> root = {};
  Qualifiers qualifiers = {};
  std::string scenario = {};
  std::string axes = {};  ///< Of the mesh, which its groups span.
  std::optional<double> tolerance = {};
  std::vector<std::string> limits = {};  ///< As the command line gave them.
  std::vector<std::size_t> output_shape = {};
  std::string route = {};                            ///< Of a reshard.
  std::optional<std::uint64_t> weight = {};          ///< In a replay: how often one member made it.
  std::optional<std::uint64_t> trace_call = {};      ///< And its first place in the trace, from 1.
  std::optional<std::uint64_t> sequence_calls = {};  ///< If it is several calls back to back.

  EarnedStatus status = {};
  std::string reason = {};  ///< For a status that the other fields do not explain.
  std::string own_work = {};
  std::string repeat = {};  ///< For a failure, the command that repeats it.
  /// Those of the run's demands that this case met. They are not stored.
  std::vector<std::string> applied = {};

  std::uint64_t calls = 0;
  std::uint64_t calls_checked = 0;
  /// Of outputs in timed calls, over all ranks. Older reports and imported logs have none.
  std::optional<std::uint64_t> elements_checked = {};
  std::uint64_t warmup_calls = 0;
  std::uint64_t calls_wrong = 0;
  std::uint64_t samples = 0;
  std::uint64_t calls_per_sample = 0;
  std::optional<double> coverage = {};
  std::optional<Rounding> rounding = {};
  std::optional<int> slowest_rank = {};  ///< Only if one stands out.

  std::optional<Figures> figures = {};  ///< The slowest group's, as are the samples.
  std::vector<double> samples_us = {};
  std::vector<GroupResult> groups = {};
  std::vector<DataError> errors = {};
  std::vector<ErrorTally> error_tallies = {};
  std::vector<RankDump> dump = {};
};

/// From the fields that make it up.
std::string id_of(const Result& result);

struct RankInfo {
  std::string host;
  std::string cpu_binding = {};
  std::string device = {};
  std::string gpu_uuid = {};
  std::string gpu_pci_address = {};
  int gpu_index = 0;  ///< Among those that its process sees.
  int pid = 0;
  std::string rack = {};
  std::string nvlink_domain = {};
};

enum class Purpose : std::uint8_t { kSweep, kSuite, kSoak, kHealth, kTune };

/// Everything about a run that is known before its first case.
struct Setup {
  std::string version = {};        ///< Of the collbench that wrote the report.
  std::string imported_from = {};  ///< The tool, if the figures are from its log.
  std::string started = {};        ///< UTC, in ISO 8601.
  std::vector<std::string> command = {};
  std::string transport = {};
  std::string transport_version = {};
  std::string transport_library = {};
  std::string device = {};
  std::string launcher = {};
  int world_size = 0;
  bool shared_gpu = false;
  std::string timing = "pipelined";
  bool checked = true;
  std::uint64_t seed = 0;
  std::uint64_t cases_planned = 0;  ///< Zero for a soak.
  std::string injection = {};
  Purpose purpose = Purpose::kSweep;
  std::string cuda_runtime = {};
  std::string cuda_driver = {};
  std::string nvidia_driver = {};
  std::map<std::string, std::string> options =
      {};  ///< That hold for every case, and are not at their defaults.
  std::optional<double> least_mean_busbw = {};  ///< In GB/s, over all cases.
  std::map<std::string, std::string> settings = {};
  std::vector<RankInfo> ranks = {};
  std::vector<std::string> warnings = {};
  /// The limits, baselines and drills that were asked for, as a message names them. A run passes
  /// only if each was applied. They are not stored.
  std::set<std::string> demands = {};
  Labels labels = {};
  std::optional<WorkloadSummary> workload = {};  ///< Of a replay.
};

/// A soak keeps only its first failures as results, and these totals.
struct Soak {
  std::uint64_t cases_measured = 0;
  std::uint64_t cases_wrong = 0;
  std::uint64_t cases_skipped = 0;
  std::uint64_t calls_checked = 0;

  struct Drift {
    std::string id;       ///< Of the case that is timed again and again.
    double first_us = 0;  ///< Medians over the first and the latest times.
    double last_us = 0;
  };
  std::optional<Drift> drift = {};
};

struct Suspect {
  enum class Kind : std::uint8_t { kHost, kRank, kLink, kSwitch };

  struct SlowTime {
    std::string started;  ///< UTC, in ISO 8601.
    double at_s = 0;      ///< Since the run's first call.
    double duration_s = 0;
  };

  Kind kind = Kind::kRank;
  std::vector<int> ranks = {};
  std::vector<std::string> hosts = {};
  std::string reason = {};
  std::string name = {};       ///< Of a switch that a topology names.
  std::string direction = {};  ///< In which it is slow: "send", "receive" or "both".
  bool intermittent = false;
  std::vector<SlowTime> slow_times = {};
};

enum class ComparisonOutcome : std::uint8_t {
  kImproved,
  kUnchanged,
  kInconclusive,
  kMissing,
  kRegressed
};

struct CaseComparison {
  std::string id;
  ComparisonOutcome outcome = ComparisonOutcome::kMissing;
  double tolerance = 0;
  int baseline_launches = 0;
  int candidate_launches = 0;
  double baseline_us = 0;  ///< Medians over the launches.
  std::optional<double> candidate_us = {};
  std::optional<double> ratio = {};  ///< Above 1 is slower.
  std::optional<double> low = {};    ///< Either bound is empty if the launches are too few for it.
  std::optional<double> high = {};
};

/// A candidate's times held against a baseline's.
struct RunComparison {
  std::string method = {};
  std::vector<CaseComparison> rows = {};
  std::vector<std::string> differences = {};  ///< Between the two set-ups.
};

/// What a health check found.
struct Health {
  /// Groups that were measured alike and compared with each other.
  struct Stage {
    std::string name;
    std::uint64_t bytes = 0;
    int ranks = 0;       ///< In each group.
    double time_us = 0;  ///< Of a typical group.
    double busbw_gb_s = 0;
    double margin = 0;  ///< The tolerance, or the noise where that is more.
  };

  struct PairResult {
    int a = 0;  ///< Both index `members`.
    int b = 0;
    double time_us = 0;
    double busbw_gb_s = 0;
    int tests = 0;
    Status status = Status::kPass;
  };

  /// One rank's, host's or switch's rates with good partners.
  struct UnitRates {
    std::string name;
    std::string above;  ///< The switch that it hangs from.
    double send_gb_s = 0;
    double receive_gb_s = 0;
    bool is_suspect = false;
  };

  /// Pairs that were timed one way at a time, and compared with each other.
  struct TransferStage {
    std::string name;
    std::uint64_t bytes = 0;  ///< In each lane.
    int lanes = 0;            ///< Ranks that send at once in each pair.
    double time_us = 0;       ///< Of a typical pair.
    double gb_s = 0;
    double resolution = 0;
    std::vector<UnitRates> units = {};
  };

  struct OverTime {
    struct Row {
      std::string name;
      std::vector<double> shares;  ///< Of its usual rate in each step; 0 where it had no test.
    };

    double step_s = 0;
    std::vector<Row> units = {};
  };

  Verdict verdict = Verdict::kInconclusive;
  std::string summary = "the search had not ended";
  std::vector<std::string> members = {};  ///< Hosts, or on one host its ranks.
  std::vector<Stage> stages = {};
  std::vector<PairResult> pairs = {};
  std::vector<TransferStage> transfers = {};
  std::optional<double> resolution = {};
  std::optional<OverTime> timeline = {};
  std::vector<std::string> warnings = {};  ///< They are stored among the run's.
  int rounds = 0;
  std::vector<Suspect> suspects = {};
  std::vector<std::string> good_hosts = {};
  std::set<std::string> applied = {};  ///< The run's demands that its stages met.
};

struct Report {
  Verdict verdict = Verdict::kIncomplete;
  std::string summary = {};
  Setup setup = {};
  double elapsed_s = 0;
  std::vector<Result> results = {};
  std::optional<Soak> soak = {};
  std::optional<Health> health = {};
  std::optional<RunComparison> comparison = {};
  std::vector<Suspect> suspects = {};
  std::set<std::string> applied = {};  ///< The demands that have been met.
  std::string source = {};             ///< The file that it was read from.
  std::optional<History> history = {};
  std::optional<Scaling> scaling = {};
  std::optional<Tuning> tuning = {};
};

template <>
inline constexpr NameTable kNamesOf<Suspect::Kind> = {"kind of suspect",
                                                      {{"host"}, {"rank"}, {"link"}, {"switch"}}};
template <>
inline constexpr NameTable kNamesOf<ComparisonOutcome> = {
    "outcome", {{"improved"}, {"unchanged"}, {"inconclusive"}, {"missing"}, {"regressed"}}};

std::set<std::string> hosts_of(const Setup& setup);
/// The program that took the times, such as "collbench 0.1.0".
std::string tool_of(const Setup& setup);

/// Whether its times are those of one launch of fixed cases.
bool is_sweep(const Report& report);

/// They replace any of the same key.
void add_labels(Setup& setup, const Labels& labels);
/// "branch=main, commit=1a2b".
std::string labels_text(const Labels& labels);

}  // namespace collbench
