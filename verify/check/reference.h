#pragma once

// Checks reductions that round or wrap around, on the host, against plain arithmetic over every
// member's input. It costs O(members) an element.

#include <cstdint>
#include <string>

#include "verify/check/slots.h"

namespace collbench {

/// Inputs that round are from 1/reach to below reach in size.
constexpr int reach_for(Op op) { return op == Op::kProd ? 2 : 4; }

/// The relative error that any order of rounding steps can give. docs/verification.md derives it.
double rounding_bound(const ValueSpec& spec);

/// Why that bound would mean nothing; empty if it holds.
std::string why_unbounded(const ValueSpec& spec);

/// One call's result, held against the reference.
struct ReferenceCheck {
  Mismatch mismatch;           ///< From the output's start.
  std::uint64_t expected = 0;  ///< At the first wrong element.
  std::uint64_t actual = 0;
  double largest_error = 0;
  std::uint64_t digest = 0;
  bool all_blank = true;      ///< Each wrong element is as it was before the call.
  bool all_saturated = true;  ///< Each wrong element is a sum that stopped at the type's limit.
};

ReferenceCheck compare_with_reference(Device& device, const Slots& slots, int slot,
                                      std::uint64_t round, double bound);

}  // namespace collbench
