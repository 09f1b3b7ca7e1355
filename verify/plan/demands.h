#pragma once

// What a run was asked to apply, beyond checking data. Setup::demands holds them by these names.

#include <set>
#include <span>
#include <string>
#include <vector>

#include "verify/plan/case.h"

namespace collbench {

/// Any case that ran with a forced algorithm meets it.
constexpr const char* kAlgorithmsDemand = "--algorithms";

/// The drill or the injected fault that a case is to apply, if any.
std::vector<std::string> fault_demands(const Case& item);

std::set<std::string> demands_of(std::span<const Case> cases);

}  // namespace collbench
