#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "transports/algorithms.h"
#include "transports/groups/groups.h"

namespace collbench {

/// A grouping, with what cases need to know of it.
struct Partition {
  Partition(Grouping grouping, int world_size)
      : groups(std::move(grouping)), places(world_size), smallest(world_size) {
    for (int group = 0; group < std::ssize(groups); ++group) {
      const int members = static_cast<int>(groups[group].size());
      smallest = std::min(smallest, members);
      largest = std::max(largest, members);
      for (int position = 0; position < members; ++position)
        places[groups[group][position]] = {group, position};
    }
    if (groups != whole_world(world_size)) label = shortened(grouping_text(groups), groups.size());
  }

  struct Place {
    int group = -1;  ///< Negative for a rank that is in none.
    int position = 0;
  };

  Grouping groups;
  std::vector<Place> places;  ///< By rank.
  int smallest = 0;
  int largest = 0;
  std::string label;    ///< For ids. Empty for the whole world in its own order.
  Algorithm algorithm;  ///< That its communicators are made to use, if it has a name.

  /// Partitions with the same key share their communicators.
  std::string key() const {
    if (algorithm.name.empty()) return label;
    return label + "/" + std::string(name_of(algorithm.collective)) + "/" + algorithm.name;
  }
};

}  // namespace collbench
