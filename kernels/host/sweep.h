#pragma once

#include "kernels/host/isa.h"
#include "kernels/pattern/pattern.h"

namespace collbench {

void host_fill(const Region& region, Isa isa = best_isa());

/// With `next`, also fills it, in the same pass over memory, until a wrong element turns up.
Mismatch host_check(const Region& region, const Region* next = nullptr, Isa isa = best_isa());

/// The same in `parts`, each on a thread of its own.
Mismatch shared_check(const Region& region, const Region* next, int parts);

}  // namespace collbench
