#pragma once

// The output of nccl-tests 2.19. Results come in twos: out of place, and then in place.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/errors.h"
#include "reports/writers/formats.h"
#include "reports/writers/view.h"

namespace collbench {

/// A command line of nccl-tests, with its defaults.
struct PerfRun {
  std::string program;
  std::vector<std::string> arguments = {};
  int threads = 1;
  int gpus = 1;
  std::uint64_t min_bytes = 32 << 20;
  std::uint64_t max_bytes = 32 << 20;
  std::uint64_t step_bytes = 1 << 20;
  std::uint64_t step_factor = 1;
  int warmup = 1;
  int iters = 20;
  int aggregated = 1;
  int checks = 1;
  int graph_launches = 0;
  int unalign = 0;
  int blocking = 0;
  bool parallel_init = false;
  bool timestamps = false;
  std::function<std::uint64_t(int process)> group_of = [](int /*process*/) {
    return std::uint64_t{0};
  };

  /// Which library ended the run, for the view to name. The report does not hold it.
  std::shared_ptr<std::atomic<FailureSource>> failure =
      std::make_shared<std::atomic<FailureSource>>(FailureSource::kOther);
};

std::unique_ptr<View> nccl_tests_view(PerfRun run);
/// For -J.
Writer nccl_tests_json_writer(PerfRun run);

}  // namespace collbench
