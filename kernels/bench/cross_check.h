#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/device.h"

namespace collbench {

struct CrossCheck {
  std::size_t comparisons = 0;
  std::vector<std::string> failures;
};

/// Runs a device's fill, check and reduce kernels for every type and operator, at awkward lengths,
/// addresses and indices, and compares them with the plain host kernels byte for byte.
CrossCheck cross_check_kernels(Device& device);

}  // namespace collbench
