#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "verify/health/search.h"
#include "verify/plan/case.h"

namespace collbench {

/// As in Setup::demands.
constexpr const char* kBaselineDemand = "--baseline";

struct HealthTerms {
  std::optional<double> tolerance = {};
  bool all_pairs = false;
  bool times_count = true;  ///< Not where ranks share a GPU.
  std::vector<Health::Stage> baseline = {};
  std::map<std::string, int> idle_gpus = {};  ///< By host: those it was given that no rank uses.
};

/// How an examination reaches the ranks.
struct Instruments {
  /// Runs the probe in each of the groups at once.
  std::function<std::vector<Reading>(const Grouping&)> test;
  Affords affords;
  /// Takes what is known after each stage.
  std::function<void(const Health&)> publish = [](const Health&) {};
};

/// Tests each host, pairs, rails and the whole job, and says who is at fault. `hosts` is by rank;
/// `probe` gives the size and the limits; `openers` have run on the whole job already.
Health examine(std::span<const std::string> hosts, const Case& probe, const HealthTerms& terms,
               const Instruments& instruments, std::span<const Result> openers = {});

}  // namespace collbench
