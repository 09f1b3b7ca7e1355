#pragma once

#include "verify/check/error_sample.h"
#include "verify/check/reference.h"

namespace collbench {

/// Says where a fault is and what kind. It reads the device, and may be slow. An explanation is
/// given only where chance could not have made it fit.
DataError diagnose(const Fault& fault, const FaultContext& context);

DataError diagnose(const ReferenceCheck& check, std::uint64_t round, double bound,
                   const FaultContext& context);

}  // namespace collbench
