#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transports/call/call.h"

namespace collbench {

/// The edges of a permute: a shift around the group, or a list.
struct Pairing {
  int shift = 1;
  std::vector<Pair> listed = {};  ///< In the order of their sources.

  /// Reads any form of `--pairs`. Throws UsageError.
  static Pairing parse(std::string_view text);

  /// Throws a UsageError if a listed position is not in a group of this size.
  std::vector<Pair> pairs_for(int members) const;

  /// "ring", "shift:2" or "0:1,1:2".
  std::string text() const;

  bool operator==(const Pairing&) const = default;
};

}  // namespace collbench
