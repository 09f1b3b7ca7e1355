#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// Ways for set-ups to differ that make their times unlike things.
enum class Aspect : std::uint8_t { kRanks, kTransport, kTiming, kCalls, kDevice };

template <>
inline constexpr NameTable kNamesOf<Aspect> = {
    "--allow", {{"ranks"}, {"transport"}, {"timing"}, {"calls", "calls_per_sample"}, {"device"}}};

/// How the candidate's set-up differs from the baseline's. Throws a UsageError if any launch
/// differs from the first in an aspect that is not allowed, or has times that mean nothing.
std::vector<std::string> differences_between(std::span<const Report> baseline,
                                             std::span<const Report> candidate,
                                             const std::set<Aspect>& allowed);

}  // namespace collbench
