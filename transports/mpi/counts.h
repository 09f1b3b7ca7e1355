#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "transports/call/call.h"

namespace collbench::mpi {

/// Whether every member's counts and displacements fit an int. The whole buffer need not: a library
/// that overflows as it multiplies them is at fault.
inline bool fits_int_arguments(const Call& call) {
  constexpr std::size_t kMost = std::numeric_limits<int>::max();
  if (call.count > kMost) return false;
  if (!call.traits().ragged) return true;
  if (call.matrix) return call.total() <= kMost;
  // The largest displacement is in a buffer that ends with the shortest block.
  std::size_t shortest = call.count;
  for (int member = 0; member < call.members; ++member)
    shortest = std::min(shortest, call.block(member).count);
  return call.total() - shortest <= kMost;
}

}  // namespace collbench::mpi
