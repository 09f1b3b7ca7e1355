#pragma once

// The one form in which every case runs: buffers, the calls and copies on them, and what each
// buffer must then hold.

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "transports/call/flows.h"
#include "transports/faults/injection.h"
#include "verify/plan/data.h"
#include "verify/plan/partition.h"

namespace collbench {

/// What the members of one group hold in their inputs, and how those combine.
struct ValueSpec {
  std::span<const int> ranks;
  DataType dtype;
  std::size_t elements;  ///< In each member's input values.
  bool reduces = false;
  Op op = Op::kSum;
  bool premultiplies = false;
  Data data = Data::kOrdinal;
  bool onto_zeros = false;
  bool is_global = false;                ///< All members have views of the same tensor.
  std::optional<double> tolerance = {};  ///< Relative, for float reductions.

  int members() const { return static_cast<int>(ranks.size()); }

  /// The values of a probe.
  ValueSpec with_defaults() const {
    ValueSpec spec = *this;
    spec.data = Data::kOrdinal;
    spec.onto_zeros = false;
    return spec;
  }
};

struct LibraryCall {
  Call call;
  std::shared_ptr<const Partition> partition;
};

/// Copies `width` bytes for each row of each block.
struct BlockCopy {
  struct Strides {
    std::size_t block;
    std::size_t row;
    std::size_t start = 0;
  };

  Strides to;
  Strides from;
  std::size_t width;
  std::size_t rows;
  int blocks;
};

/// A buffer between two steps.
struct Scratch {
  std::size_t count = 0;
  bool is_unused = false;          ///< On this member.
  std::vector<Flow> copy_of = {};  ///< If the library reads it: the input values that it holds.
};

/// One member's input and output for one tensor, and the steps from the one to the other.
struct Operand {
  ValueSpec values;
  int position;  ///< Among the ranks of `values`.
  BufferShape shape;
  bool in_place = false;
  std::size_t offset = 0;  ///< Misaligns the buffers.
  /// Each reads what the one before it wrote.
  std::vector<std::variant<LibraryCall, BlockCopy>> steps = {};
  std::vector<Scratch> scratch = {};
  std::optional<Flow> input_source = {};  ///< If the input is a box of a larger tensor.
  std::vector<Flow> flows = {};           ///< What the output must hold.
  std::string why_no_injection = {};      ///< If its instruction's fault cannot be put into it.
};

/// A collective or a reshard, which all groups of a partition run at the same time.
struct Instruction {
  std::shared_ptr<const Partition> partition;
  std::optional<Injection> injection = {};  ///< It goes into the first call of the first operand.
  bool is_coalesced = false;                ///< Its calls go to the library as one group.
  /// Elements of the outputs, if all members of a group must hold the same bits; otherwise 0.
  std::size_t replicated_elements = 0;
  std::vector<Operand> operands = {};  ///< None on a rank that is in no group.

  /// Whether nothing touches its buffers between the start of a batch and the check, but the
  /// library.
  bool can_be_staged() const {
    return !injection && std::ranges::all_of(operands, [](const Operand& operand) {
      return operand.steps.size() == 1 && std::holds_alternative<LibraryCall>(operand.steps[0]);
    });
  }
};

/// One rank's part in a case. One timed call runs all instructions in order. Ranks' programs differ
/// only in their operands and in what rank 0 alone has.
struct Program {
  int rank;
  /// The groups that are timed and reported. They hold every rank that has an operand.
  std::shared_ptr<const Partition> partition;
  /// It says what runs and how large the buffers are, but not what they hold, which costs more.
  bool is_outline = false;
  bool passes_shapes = false;  ///< To the library; otherwise collbench makes blocks contiguous.
  int calls_together = 1;      ///< A batch has a whole number of these.
  bool is_in_flight = false;   ///< They are in flight; otherwise they are aggregated.
  bool graph = false;
  bool expects_wrong_data = false;
  std::string skip_reason = {};

  std::vector<Instruction> instructions = {};
  /// What any rank calls, so that all split and connect alike.
  std::vector<std::pair<std::shared_ptr<const Partition>, Collective>> collectives = {};
  std::uint64_t bytes = 0;         ///< Of the larger of each operand's two buffers.
  std::uint64_t offset_bytes = 0;  ///< By which they are misaligned.
  /// With fewer calls, the answer may be there before each, so that one which wrote nothing would
  /// pass. Probes must then follow.
  std::uint64_t calls_to_show_unwritten = 0;

  /// On rank 0, by rank: the elements that its check must examine after one call.
  std::vector<std::uint64_t> owed = {};
  /// On rank 0, by group: bus bandwidth over algorithm bandwidth.
  std::vector<double> bus_factors = {};

  bool has_barrier() const {
    return std::ranges::any_of(collectives,
                               [](const auto& use) { return use.second == Collective::kBarrier; });
  }
};

}  // namespace collbench
