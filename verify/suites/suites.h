#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "verify/plan/case.h"

namespace collbench {

enum class Level : std::uint8_t { kQuick, kFull };

// Each is for a world with these hosts by rank.

/// The conformance suite, scenario by scenario.
std::vector<Case> conformance_suite(Level level, std::span<const std::string> hosts);

/// Clean cases, and a drill for each kind of fault. Throws a UsageError on one rank.
std::vector<Case> selftest_suite(std::span<const std::string> hosts);

/// A case drawn by `key`. Its buffers have at most kLargestDrawnBytes each.
Case drawn_case(std::uint64_t key, std::span<const std::string> hosts);
constexpr std::uint64_t kLargestDrawnBytes = std::uint64_t{4} << 20;

/// The case that a soak times again and again.
Case drift_case(std::span<const std::string> hosts);

/// Strided, reversed, unequal and one-member groups, as `--groups` takes them.
std::vector<std::string> awkward_groups(int ranks);

}  // namespace collbench
