#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "transports/communicator.h"
#include "transports/groups/fabric.h"
#include "verify/plan/partition.h"
#include "verify/plan/settings.h"
#include "verify/watch/heartbeat.h"

namespace collbench {

/// What one rank works with.
struct Rank {
  Control& control;
  Device& device;
  Communicator& world;
  Heartbeat& heartbeat;
  Settings settings;  ///< A job that chooses its cases may change them between two.
  std::span<const std::string> hosts;
  std::uint64_t seed;
  std::byte* memory = nullptr;
  std::uint64_t memory_bytes = 0;
  bool ranks_wait_for_cpus = false;  ///< Known only on rank 0.
  std::unique_ptr<Operation> barrier = world.prepare({});
  /// In the order of their making, which is the same on all ranks, as freeing one is collective.
  std::vector<std::pair<std::string, std::unique_ptr<Communicator>>> groups = {};
  /// By a partition's key, the collectives that its communicators have called.
  std::map<std::string, std::set<Collective>> connected = {};
  bool has_new_group = false;  ///< Since `begins_connecting` was last asked.
  /// By host, how many of the GPUs that its processes see no rank uses. Known only on rank 0.
  std::map<std::string, int> idle_gpus = {};
  Fabric fabric = {};                    ///< Known only on rank 0.
  std::vector<std::string> forced = {};  ///< The keys of the `groups` that have an algorithm.

  int ordinal() const { return control.index(); }

  /// Lets all ranks start together, by the transport's own barrier.
  void world_barrier() const {
    barrier->start({});
    world.wait();
  }

  /// Every rank calls this together. It is null on a rank that is in no group.
  Communicator* group_in(const Partition& partition) {
    const std::string key = partition.key();
    if (key.empty()) return &world;
    for (const auto& [known, communicator] : groups) {
      if (known == key) return communicator.get();
    }
    const Partition::Place place = partition.places[ordinal()];
    const Heartbeat::Connecting connecting(heartbeat);
    has_new_group = true;
    if (partition.algorithm.name.empty())
      return groups.emplace_back(key, world.split(place.group, place.position)).second.get();
    // A library may hold much memory for each communicator, and there are many algorithms.
    constexpr std::size_t kMostForced = 32;
    if (forced.size() == kMostForced) {
      groups.erase(std::ranges::find_if(groups, [&](auto& own) { return own.first == forced[0]; }));
      connected.erase(forced[0]);
      forced.erase(forced.begin());
    }
    forced.push_back(key);
    auto made = world.split_forcing(partition.algorithm, control, place.group, place.position);
    return groups.emplace_back(key, std::move(made)).second.get();
  }

  /// Frees all communicators but the world's. Every rank calls this together.
  void free_groups() {
    const Heartbeat::Connecting connecting(heartbeat);
    for (const auto& group : groups) connected.erase(group.first);
    groups.clear();
    forced.clear();
  }

  /// Whether the library may have to connect in this call, which is about to be made. Every rank
  /// calls this together, and gets the same answer.
  bool begins_connecting(const Partition& partition, Collective collective) {
    // A forced algorithm connected as it was tried, and its first call is likeliest to hang.
    if (!partition.algorithm.name.empty()) return has_new_group = false;
    std::set<Collective>& called = connected[partition.key()];
    const bool is_first_call = called.empty();
    const bool is_new_collective = called.insert(collective).second;
    // A case of several steps may have split off groups other than its own partition's.
    return std::exchange(has_new_group, false) || is_first_call ||
           (is_new_collective && world.connects_for_each_collective());
  }
};

}  // namespace collbench
