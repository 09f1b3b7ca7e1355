#pragma once

#include "verify/plan/case.h"

namespace collbench {

/// Holds a measured result against its case's terms: limits, known failures and drills.
void review(const Case& item, Result& result);

/// For a replayed case, it adds to each error the call's first place in the trace.
void place_errors(const Case& item, Result& result);

}  // namespace collbench
