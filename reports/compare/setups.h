#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// Ways for set-ups to differ that make their times unlike things.
enum class Aspect : std::uint8_t { kRanks, kTransport, kTiming, kCalls, kDevice, kWorkload };

template <>
inline constexpr NameTable kNamesOf<Aspect> = {"--allow",
                                               {{"ranks"},
                                                {"transport"},
                                                {"timing"},
                                                {"calls", "calls_per_sample"},
                                                {"device"},
                                                {"workload"}}};

/// The ranks, transport, device, timing and any change to a workload, in words and in that order.
using UnlikeAspects = std::array<std::string, 5>;
UnlikeAspects unlike_aspects(const Setup& setup);
std::string unlike_aspects_text(const Setup& setup);

/// The rest of a set-up that may change its times, by name. A value may be empty.
std::map<std::string, std::string> lesser_aspects(const Setup& setup);

/// A size just under a whole number of KiB was rounded down from that, to be shared among the
/// ranks.
std::uint64_t nominal_bytes(const Result& result, const Setup& setup);

/// How the candidate's set-up differs from the baseline's. Throws a UsageError if any launch
/// differs from the first in an aspect that is not allowed, or has times that mean nothing.
std::vector<std::string> differences_between(std::span<const Report> baseline,
                                             std::span<const Report> candidate,
                                             const std::set<Aspect>& allowed);

}  // namespace collbench
