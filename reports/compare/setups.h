#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// Ways for set-ups to differ that make their times unlike things.
enum class Aspect : std::uint8_t { kRanks, kTransport, kTiming, kCalls, kDevice };

/// One of their names, or `all`. Throws UsageError.
std::vector<Aspect> parse_aspects(std::string_view word);

/// How the candidate's set-up differs from the baseline's. Throws a UsageError if any launch
/// differs from the first in an aspect that is not allowed, or has times that mean nothing.
std::vector<std::string> differences_between(std::span<const Report> baseline,
                                             std::span<const Report> candidate,
                                             const std::set<Aspect>& allowed);

}  // namespace collbench
