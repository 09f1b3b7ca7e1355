#pragma once

#include "verify/plan/case.h"

namespace collbench {

/// The collective that autograd runs on the gradient of a case's output. Where there is none, the
/// case is marked as skipped.
Case backward_of(const Case& forward);

}  // namespace collbench
