#pragma once

#include "verify/plan/case.h"

namespace collbench {

/// The gradient of a case of one collective. Where that is no single collective, it is skipped.
Case backward_of(Case item);

}  // namespace collbench
