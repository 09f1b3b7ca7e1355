#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "cli/options/run_options.h"
#include "reports/writers/nccl_tests/nccl_tests.h"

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
  RunOptions options = {};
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

/// `arguments` start with the collective. Throws UsageError or HelpRequest.
PerfFlags parse_perf_flags(const Words& arguments);

}  // namespace collbench
