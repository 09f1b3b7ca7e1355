#pragma once

// The fast way over one whole block of an echo. `block` is its number in the patterns, and above 0.

#include "kernels/host/isa.h"
#include "kernels/pattern/pattern.h"

namespace collbench {

void fill_block(std::byte* data, std::uint64_t block, const Pattern& pattern, Isa isa);

/// If the block is plainly right, it fills it with any `next` and returns true. Otherwise every
/// wrong element stays as it was, and every right one stays right.
bool check_block(std::byte* data, std::uint64_t block, const Pattern& pattern, const Pattern* next,
                 Isa isa);

}  // namespace collbench
