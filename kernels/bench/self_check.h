#pragma once

#include "kernels/device.h"

namespace collbench {

/// Spoils an element in the device's memory, and throws unless the check finds just that one.
void require_working_check(Device& device);

}  // namespace collbench
