#pragma once

#include "reports/records/earned_status.h"

namespace collbench {

/// For readers only. What runs cases must earn its passes.
struct StoredStatus {
  static EarnedStatus of(Status status) { return EarnedStatus(status); }
};

}  // namespace collbench
