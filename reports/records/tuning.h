#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/records/outcome.h"

namespace collbench {

/// What `tune` found. Its results hold every algorithm's times.
struct Tuning {
  /// One collective at one size, in groups of one number of ranks.
  struct Size {
    std::string collective;
    int ranks = 0;
    std::uint64_t bytes = 0;
    std::string algorithm = {};  ///< Empty for the default.
    double default_us = 0;       ///< Both are from the search.
    double time_us = 0;
    std::optional<double> speedup = {};  ///< From fresh launches.
  };

  struct SizeRange {
    std::string collective;
    int ranks = 0;
    std::uint64_t first_bytes = 0;
    std::uint64_t last_bytes = 0;
    std::string algorithm = {};
  };

  struct Rejection {
    std::string collective;
    std::string algorithm = {};
    std::string reason = {};
    std::string repeat = {};  ///< For a fault, the command that repeats it.
  };

  /// As far as wrong data from a rejected algorithm is left aside.
  Verdict verdict = Verdict::kIncomplete;
  std::string summary = "the search had not ended";
  std::string file = {};  ///< Empty until it has been written.
  std::map<std::string, std::string> environment = {};
  std::vector<std::string> caveats = {};
  std::optional<double> speedup = {};
  int launch_pairs = 0;
  std::vector<Size> sizes = {};  ///< Those of one collective and number of ranks ascend.
  std::vector<SizeRange> rules = {};
  std::vector<Rejection> rejected = {};
};

}  // namespace collbench
