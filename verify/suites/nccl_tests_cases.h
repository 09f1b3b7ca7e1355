#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "reports/writers/nccl_tests.h"
#include "verify/plan/case.h"

namespace collbench {

/// nccl-tests' flags and variables, as plain values.
struct PerfFlags {
  PerfRun run;
  Collective collective = Collective::kAllReduce;
  std::vector<DataType> dtypes = {DataType::kFloat32};
  std::vector<std::optional<Op>> ops = {Op::kSum};  ///< Empty for mulsum.
  std::optional<int> root = 0;                      ///< Empty for all.
  int cycles = 1;
  double spread = 1;
  std::optional<double> least_busbw = {};
  std::string json_path = {};
};

/// Bad usage for which nccl-tests has an exit code other than 6.
class PerfRefusal : public UsageError {
 public:
  static constexpr int kNotImplemented = 5;
  static constexpr int kBadSize = 255;

  PerfRefusal(const std::string& message, int code) : UsageError(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

/// Two for each of nccl-tests' rows, in its order and at its sizes. Throws UsageError.
std::vector<Case> perf_cases(const PerfFlags& flags, int ranks, int ranks_per_process);

}  // namespace collbench
