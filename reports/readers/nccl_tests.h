#pragma once

// What nccl-tests' text and JSON have in common.

#include "reports/readers/import.h"

namespace collbench {

class NcclTestsRun {
 public:
  /// Begins a run of the import.
  explicit NcclTestsRun(Import& import);

  LoggedRun& logged() { return run_; }

  /// "all_reduce_perf", with or without a folder or a suffix.
  void set_program(std::string_view program);
  void set_version(std::uint64_t code);
  /// For a line that only rccl-tests or RCCL prints.
  void set_rccl() { run_.setup.imported_from = "rccl-tests"; }
  void add_rank(std::uint64_t rank, std::uint64_t group, const RankInfo& info);

  struct Row {
    std::uint64_t bytes = 0;
    std::uint64_t count = 0;
    std::string type = {};
    std::string op = {};
    int root = 0;
  };

  struct LoggedTime {
    double time_us = 0;
    double busbw_gb_s = 0;
    std::optional<bool> is_wrong = {};
  };

  /// Out of place and then in place. Either may be missing.
  void add(const Row& row, const std::optional<LoggedTime>& out,
           const std::optional<LoggedTime>& in);

  // For the two verdicts of the footer.
  void note_failed_checks();
  void note_low_bandwidth();

  std::uint64_t iters = 0;
  std::uint64_t aggregated = 1;
  std::uint64_t graph_launches = 0;
  std::uint64_t offset = 0;
  /// For a file that lists no ranks; 0 if it does not count them either.
  int rank_count = 0;
  bool is_rank_list_shortened = false;
  bool lacks_heading = false;

 private:
  void settle_ranks();

  Import& import_;
  LoggedRun& run_;
  std::optional<Collective> collective_;
  std::string unknown_program_;
  std::map<std::uint64_t, RankInfo> ranks_;
  std::map<std::uint64_t, std::vector<int>> groups_;
  std::optional<Qualifiers> group_label_;
};

}  // namespace collbench
