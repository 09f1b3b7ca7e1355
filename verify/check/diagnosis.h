#pragma once

#include "verify/check/evidence.h"
#include "verify/check/reference.h"

namespace collbench {

/// Says where a fault is and what kind. It reads the device, and may be slow. An explanation is
/// given only where chance could not have made it fit.
DataError diagnose(const Fault& fault, const FaultContext& context);

DataError diagnose(const Comparison& comparison, std::uint64_t round, double bound,
                   const FaultContext& context);

}  // namespace collbench
