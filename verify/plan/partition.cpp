#include "verify/plan/partition.h"

#include <algorithm>

#include "base/text.h"

namespace collbench {

Partition::Partition(Grouping grouping, int world_size)
    : groups(std::move(grouping)), places(world_size), smallest(world_size) {
  for (int group = 0; group < std::ssize(groups); ++group) {
    const int members = static_cast<int>(groups[group].size());
    smallest = std::min(smallest, members);
    largest = std::max(largest, members);
    for (int position = 0; position < members; ++position) {
      places[groups[group][position]] = {group, position};
    }
  }
  if (groups != whole_world(world_size)) label = shortened(grouping_text(groups), groups.size());
}

}  // namespace collbench
