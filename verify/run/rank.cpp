#include "verify/run/rank.h"

namespace collbench {

void Rank::line_up() const {
  barrier->start({});
  world.wait();
}

Communicator* Rank::group_in(const Partition& partition) {
  if (partition.label.empty()) return &world;
  for (const auto& [label, communicator] : groups) {
    if (label == partition.label) return communicator.get();
  }
  const Partition::Place place = partition.places[ordinal()];
  return groups.emplace_back(partition.label, world.split(place.group, place.position))
      .second.get();
}

bool Rank::begins_connecting(const Partition& partition, Collective /*collective*/) {
  return connected.insert(partition.label).second;
}

}  // namespace collbench
