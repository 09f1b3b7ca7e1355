#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "transports/call/collective.h"
#include "transports/call/send_matrix.h"

namespace collbench {

/// A range of a buffer, in elements.
struct Block {
  std::size_t offset = 0;
  std::size_t count = 0;

  std::size_t end() const { return offset + count; }
  bool operator==(const Block&) const = default;
};

/// One edge of a permute, between positions in the group.
struct Pair {
  int source = 0;
  int target = 0;

  auto operator<=>(const Pair&) const = default;
};

/// The arguments of a collective, apart from its buffers. All members of a group hold the same.
/// Members are named by their position in the group.
struct Call {
  Collective collective = Collective::kBarrier;
  DataType dtype = DataType::kFloat32;
  Op op = Op::kSum;
  int members = 1;
  int root = 0;
  bool in_place = false;
  std::size_t count = 0;  ///< Elements in a block; if they are ragged, in the longest.
  std::vector<std::size_t> ragged_starts = {};  ///< The running total of ragged blocks, from 0.
  std::vector<Pair> pairs = {};
  bool reversed = false;       ///< A ragged all-to-all sends each block back to where it came from.
  bool premultiplies = false;  ///< A sum in which each member first multiplies by its scalar.
  bool captured = false;       ///< It is recorded in a graph, and made by replaying that.
  bool overlapped = false;     ///< Other calls may start before it ends.
  bool coalesced = false;      ///< It is only started within Communicator::coalesce.
  /// A TensorForm, for a transport that takes shapes. Without one, blocks are contiguous.
  std::vector<std::size_t> shape = {};
  std::size_t split_dim = 0;
  std::size_t join_dim = 0;
  /// For a ragged all-to-all out of place, instead of `ragged_starts` and `reversed`.
  std::shared_ptr<const SendMatrix> matrix = {};

  const Traits& traits() const { return traits_of(collective); }

  /// Whether a member sends from the very elements that it receives into.
  bool exchanges_in_place() const {
    return in_place && (collective == Collective::kPermute ||
                        (traits().blocked() && traits().input == traits().output));
  }

  /// Elements in the largest buffer of any member.
  std::size_t total() const;

  /// A member's place in a buffer that has one block for each member.
  Block block(int member) const;

  /// For an all-to-all: what `from` sends to `to`, in the input of `from` and the output of `to`.
  Block sent(int from, int to) const;
  Block received(int from, int to) const;

  /// For a permute.
  std::optional<int> source_of(int member) const;
  std::optional<int> target_of(int member) const;
};

/// Of a premultiplied sum. These leave every term exact, in any type.
constexpr int scalar_of(int position) { return position % 2 == 0 ? -1 : 1; }

/// Running totals of `members` blocks that fall in a line from `longest` to (1 - skew) of it.
std::vector<std::size_t> skewed_starts(std::size_t longest, int members, double skew);

/// The greatest `longest` whose blocks add up to at most `total`.
std::size_t longest_skewed_block(std::size_t total, int members, double skew);

}  // namespace collbench
