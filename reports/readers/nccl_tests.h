#pragma once

// What nccl-tests' text and JSON have in common.

#include "reports/readers/import.h"

namespace collbench {

class NcclTestsRun {
 public:
  /// Begins a run of the import.
  explicit NcclTestsRun(Import& import);

  /// "all_reduce_perf", with or without a folder or a suffix.
  void set_program(std::string_view program);
  void set_version(std::uint64_t code);
  void add_rank(std::uint64_t rank, std::uint64_t group, RankInfo info);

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

  /// For the footer's count of failed checks.
  void note_failed_checks();

  std::uint64_t iters = 0;
  std::uint64_t aggregated = 1;
  std::uint64_t graph_launches = 0;
  std::uint64_t offset = 0;

 private:
  Import& import_;
  std::optional<Collective> collective_;
  std::string unknown_program_;
  std::map<std::uint64_t, std::vector<int>> groups_;
  std::optional<Qualifiers> group_label_;
};

}  // namespace collbench
