#pragma once

// From a search's winners to rules, and from fresh launches to the rules that hold. All is pure.

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "reports/records/tuning.h"
#include "verify/tune/algorithm_search.h"

namespace collbench {

using ScopeOf = std::function<RuleScope(const Algorithm&)>;

SizeKey key_of(const Tuning::Size& size);

/// A rule runs from one measured size to another, and never over a wide gap.
std::vector<Tuning::SizeRange> rules_for(std::span<const Tuning::Size> sizes, const ScopeOf& scope);

/// One launch's time for each size. For a workload, each is the sum of weighted calls.
using LaunchTimes = std::map<SizeKey, double>;

struct LaunchPair {
  LaunchTimes plain;
  LaunchTimes tuned;
};

/// Takes out what did not hold up, and sets the speed-ups. The chance that any rule with no gain
/// stays is kRisk. If the pairs are too few to show any gain, it changes nothing and says false.
/// Every launch must have every size.
bool confirm_rules(Tuning& tuning, std::span<const LaunchPair> pairs, const ScopeOf& scope,
                   bool is_workload);

}  // namespace collbench
