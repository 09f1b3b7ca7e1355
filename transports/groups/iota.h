#pragma once

#include <span>
#include <string_view>

#include "transports/groups/groups.h"

namespace collbench {

constexpr std::size_t kMostAxes = 32;

/// The product of `sizes`. Throws a UsageError about `option` beyond kMostRanks or kMostAxes.
int checked_volume(std::span<const int> sizes, std::string_view option);

/// Lays ranks out row-major in `shape`, makes old axis `order[k]` the new axis k, and cuts the
/// result, read row-major, into groups of `members`.
Grouping transposed_groups(std::span<const int> shape, std::span<const int> order, int members);

/// XLA's `[groups,members]<=[shape]T(order)`. Throws UsageError.
Grouping parse_iota(std::string_view text);

}  // namespace collbench
