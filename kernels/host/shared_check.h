#pragma once

#include "kernels/pattern/pattern.h"

namespace collbench {

/// host_check in `parts`, each on a thread of its own.
Mismatch shared_check(const Region& region, const Region* next, int parts);

}  // namespace collbench
