#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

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

std::string_view name_of(Collective collective);
Collective parse_collective(std::string_view word);
std::vector<Collective> all_collectives();

}  // namespace collbench
