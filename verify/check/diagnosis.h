#pragma once

#include <span>
#include <string>

#include "verify/check/slots.h"

namespace collbench {

/// The member on which a fault was found.
struct Scene {
  Device& device;
  const Call& call;
  const Slots& slots;
  int rank;
  const std::string& host;
};

/// Says where a fault is and what kind. It reads the device, and may be slow.
DataError diagnose(const Fault& fault, const Scene& scene);

}  // namespace collbench
