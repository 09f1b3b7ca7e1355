#pragma once

#include "verify/plan/case.h"

namespace collbench {

/// Holds a measured result against its case's terms: limits, known failures and drills.
void review(const Case& item, Result& result);

}  // namespace collbench
