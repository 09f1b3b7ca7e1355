#pragma once

#include <cstdint>

#include "base/names.h"

namespace collbench {

enum class Collective : std::uint8_t {
  kAllReduce,
  kReduce,
  kBroadcast,
  kAllGather,
  kAllGatherV,
  kGather,
  kScatter,
  kReduceScatter,
  kAllToAll,
  kAllToAllV,
  kPermute,
  kBarrier,
};

/// How long a buffer is.
enum class Extent : std::uint8_t { kNone, kOneBlock, kBlockPerMember };

/// Whose data the root is the only one to have.
enum class Rooted : std::uint8_t { kNo, kInput, kOutput };

struct Traits {
  Extent input = Extent::kOneBlock;
  Extent output = Extent::kOneBlock;
  bool reduces = false;
  Rooted rooted = Rooted::kNo;
  bool ragged = false;  ///< Blocks differ in length.

  bool has_data() const { return input != Extent::kNone; }
  /// The buffers' length depends on the group's size.
  bool blocked() const {
    return input == Extent::kBlockPerMember || output == Extent::kBlockPerMember;
  }
};

const Traits& traits_of(Collective collective);

/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Collective collective, int members);

template <>
inline constexpr NameTable kNamesOf<Collective> = {
    "collective",
    {{"all_reduce"},
     {"reduce"},
     {"broadcast", "bcast collective_broadcast"},
     {"all_gather"},
     {"all_gather_v"},
     {"gather"},
     {"scatter"},
     {"reduce_scatter", "reduce_scatter_block"},
     {"all_to_all"},
     {"all_to_all_v", "ragged_all_to_all"},
     {"collective_permute", "permute ppermute sendrecv"},
     {"barrier"}}};

}  // namespace collbench
