#pragma once

#include <cstdint>

#include "reports/records/report.h"

namespace collbench {

/// The sizes, in bytes, that a sweep would round down to a case's own.
struct AskedSizes {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
};

AskedSizes asked_sizes(const Result& result, const Setup& setup);

}  // namespace collbench
