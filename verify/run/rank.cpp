#include "verify/run/rank.h"

namespace collbench {

void Rank::world_barrier() const {
  barrier->start({});
  world.wait();
}

Communicator* Rank::group_in(const Partition& partition) {
  if (partition.label.empty()) return &world;
  for (const auto& [label, communicator] : groups) {
    if (label == partition.label) return communicator.get();
  }
  const Partition::Place place = partition.places[ordinal()];
  const Heartbeat::Connecting connecting(heartbeat);
  has_new_group = true;
  return groups.emplace_back(partition.label, world.split(place.group, place.position))
      .second.get();
}

void Rank::free_groups() {
  const Heartbeat::Connecting connecting(heartbeat);
  for (const auto& group : groups) connected.erase(group.first);
  groups.clear();
}

bool Rank::begins_connecting(const Partition& partition, Collective collective) {
  std::set<Collective>& called = connected[partition.label];
  const bool is_first_call = called.empty();
  const bool is_new_collective = called.insert(collective).second;
  // A case of several steps may have split off groups other than its own partition's.
  return std::exchange(has_new_group, false) || is_first_call ||
         (is_new_collective && world.connects_for_each_collective());
}

}  // namespace collbench
