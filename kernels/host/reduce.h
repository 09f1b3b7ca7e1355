#pragma once

#include <cstddef>

#include "kernels/device.h"
#include "kernels/host/isa.h"

namespace collbench {

void host_reduce(const ReduceStep& step, Isa isa = best_isa());

/// Turns sums over `members` into averages, in place.
void host_divide(DataType dtype, std::byte* data, std::size_t count, int members,
                 Isa isa = best_isa());

}  // namespace collbench
