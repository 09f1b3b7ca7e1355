#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "transports/groups/groups.h"

namespace collbench {

/// A grouping, with what cases need to know of it.
struct Partition {
  Partition(Grouping grouping, int world_size);

  struct Place {
    int group = -1;  ///< Negative for a rank that is in none.
    int position = 0;
  };

  Grouping groups;
  std::vector<Place> places;  ///< By rank.
  int smallest = 0;
  int largest = 0;
  std::string label;  ///< For ids. Empty for the whole world in its own order.
};

}  // namespace collbench
