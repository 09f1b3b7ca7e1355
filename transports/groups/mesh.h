#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transports/groups/groups.h"

namespace collbench {

/// Ranks laid out row-major over named axes.
struct Mesh {
  std::vector<std::string> names;
  std::vector<int> sizes;

  /// Reads "dp=2,tp=4". Throws UsageError.
  static Mesh parse(std::string_view text);

  int ranks() const;

  /// The number of the named axis. Throws a UsageError about `option`.
  int axis(std::string_view name, std::string_view option) const;

  /// Groups whose members differ only along `axes`, the first of which varies slowest.
  Grouping groups_along(const std::vector<int>& axes) const;

  /// The same for a list such as "dp,tp". Throws UsageError.
  Grouping groups_along(std::string_view axes) const;
};

}  // namespace collbench
