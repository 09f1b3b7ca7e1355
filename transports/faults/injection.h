#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/clock.h"
#include "base/names.h"
#include "transports/communicator.h"

namespace collbench {

/// What decides whether a fault can be put into a call. By default, one that only moves data.
struct FaultTarget {
  DataType dtype;
  Traits traits = {};
  Op op = Op::kSum;
  int root = 0;
  bool in_place = false;
};

/// A fault drill. It is put in beneath the checker, which is not told.
struct Injection {
  /// All but the last are named as the errors that they should be taken for.
  enum class Kind : std::uint8_t {
    kUnwritten,
    kStale,
    kMisplaced,
    kMissingContribution,
    kDoubledContribution,
    kWrongOp,
    kPrecision,
    kBitFlip,
    kOverrun,
    kInputChanged,
    kReplicasDiffer,
    kUnexplained,
    kSlow,
  };

  Kind kind = Kind::kBitFlip;
  int rank = 0;                            ///< Who gets the wrong result, or is slow.
  std::optional<int> source = {};          ///< Whose contribution; by default the next member's.
  std::optional<std::uint64_t> call = {};  ///< By default every call.
  Duration delay = std::chrono::milliseconds(1);

  /// As `--inject` takes it.
  std::string text() const;

  /// Why this fault cannot be put into the call of a group of these ranks; empty if it can.
  std::string why_inapplicable(const FaultTarget& target, std::span<const int> ranks) const;
};

template <>
inline constexpr NameTable kNamesOf<Injection::Kind> = {
    "--inject kind",
    {{"unwritten"},
     {"stale"},
     {"misplaced", "swapped"},
     {"missing_contribution", "missing dropped"},
     {"doubled_contribution", "doubled"},
     {"wrong_op"},
     {"precision"},
     {"bit_flip"},
     {"overrun"},
     {"input_changed"},
     {"replicas_differ"},
     {"unexplained", "garbage"},
     {"slow", "slowness delay"}}};

/// Communicator::prepare with the fault, for every member of a group that holds its rank. Faulty
/// calls are made one at a time, so they cannot be coalesced.
std::unique_ptr<Operation> prepare_with_fault(const Injection& injection, Communicator& group,
                                              Device& device, const Call& call,
                                              std::span<const int> ranks, int position);

}  // namespace collbench
