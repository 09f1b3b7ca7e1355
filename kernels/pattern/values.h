#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "kernels/pattern/pattern.h"

namespace collbench {

/// Chooses one set of values. Draws that differ in `key` or `round` are unrelated.
struct Draw {
  DataType dtype = DataType::kFloat32;
  int members = 1;
  std::uint64_t key = 0;
  std::uint64_t round = 0;
};

/// Finite values in which every bit of the type varies, for data that is only moved.
Pattern moved_values(DataType dtype, std::uint64_t key);

/// Floats of either sign with random significands, from 1/`reach` to below `reach`, which is 2
/// or 4. Reducing them rounds.
Pattern rounding_values(DataType dtype, std::uint64_t key, int reach);

/// How far, in steps of the last place, a pattern accepts elements from its own.
Tolerance tolerance_of(DataType dtype, std::uint64_t steps);

/// One element over and over, to within `tolerance` steps of its last place.
Pattern constant_values(DataType dtype, std::uint64_t element, std::uint64_t tolerance = 0);

/// Why no inputs could show that this reduction went wrong. The functions below need it empty.
std::optional<std::string> why_unverifiable(DataType dtype, Op op, int members);

/// What the member at `position` contributes to a reduction.
Pattern reduction_input(const Draw& draw, Op op, int position);

/// What reducing every member's input gives, in any order and any width of accumulator.
Pattern reduction_result(const Draw& draw, Op op);

/// The share of members whose loss would certainly have changed one of the first `count` elements
/// in one of `rounds` rounds, starting at the draw's.
double reduction_coverage(Draw draw, Op op, std::uint64_t count, std::uint64_t rounds);

/// How many steps of the last place a float average of `terms` non-zero values of one sign may be
/// off, however a library rounds it. Empty where that is a factor of two or more.
std::optional<std::uint64_t> mean_tolerance(DataType dtype, int members, int terms);

}  // namespace collbench
