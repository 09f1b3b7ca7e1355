#pragma once

#include <span>

#include "kernels/host/isa.h"
#include "kernels/pattern/pattern.h"

namespace collbench {

/// Writes the formula's own stream from byte `begin` on. That and the length are multiples of 8,
/// and the range lies within one of the echo's periods.
void render(const Pattern& pattern, std::uint64_t begin, std::span<std::byte> bytes, Isa isa);

}  // namespace collbench
