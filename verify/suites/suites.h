#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "verify/plan/case.h"

namespace collbench {

enum class Level : std::uint8_t { kQuick, kFull };
template <>
inline constexpr NameTable kNamesOf<Level> = {"level", {{"quick"}, {"full"}}};

// Each is for a world with these hosts by rank.

/// The conformance suite, scenario by scenario.
std::vector<Case> conformance_suite(Level level, std::span<const std::string> hosts);

/// Clean cases, and a drill for each kind of fault. Throws a UsageError on one rank.
std::vector<Case> selftest_suite(std::span<const std::string> hosts);

/// Strided, reversed, unequal and one-member groups, as `--groups` takes them.
std::vector<std::string> awkward_groups(int ranks);

}  // namespace collbench
