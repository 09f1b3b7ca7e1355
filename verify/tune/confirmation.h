#pragma once

// From a search's winners to rules, and from fresh launches to the rules that hold. All is pure.

#include <cstdint>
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

enum class Confirmation : std::uint8_t {
  kTooFewPairs,  ///< To show any gain. Nothing was changed.
  kUndecided,    ///< No rule is left, but the launches varied too much to rule out a real gain.
  kDecided,
};

/// Takes out what did not hold up, and sets the speed-ups; a step's only if it is shown to gain.
/// The chance that any rule with no gain stays is kRisk. Every launch must have each of the
/// tuning's sizes, and the two of a pair the same sizes.
Confirmation confirm_rules(Tuning& tuning, std::span<const LaunchPair> pairs, const ScopeOf& scope,
                           bool is_workload);

}  // namespace collbench
