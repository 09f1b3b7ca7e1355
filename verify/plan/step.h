#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "transports/call/call.h"
#include "verify/plan/partition.h"

namespace collbench {

/// One stage of a timed call. Each reads what the one before it wrote.
struct Step {
  enum class Kind : std::uint8_t {
    kCall,
    kPack,    ///< From rows that each hold a piece of every member's block, to whole blocks.
    kUnpack,  ///< The reverse.
    kSlice,   ///< As kPack, but it keeps only this member's block.
  };

  Kind kind;
  Call call;  ///< For a copy, it gives the blocks' number and size.
  std::shared_ptr<const Partition> partition;
  std::size_t rows = 1;

  /// Elements that it writes, at most.
  std::size_t output_count() const;
};

/// A call with the copies that make its blocks contiguous.
std::vector<Step> packed_call(const Call& call, const std::shared_ptr<const Partition>& partition,
                              std::size_t split_rows, std::size_t join_rows);

}  // namespace collbench
