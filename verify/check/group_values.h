#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "kernels/pattern/values.h"
#include "transports/call/flows.h"
#include "verify/plan/case.h"

namespace collbench {

/// What the members of one group put into a call, and so what each flow must deliver.
/// A round is the number of a call within its case.
class GroupValues {
 public:
  /// `ranks` must outlive this, and why_unverifiable must be empty.
  GroupValues(const Call& call, std::span<const int> ranks, Data data, std::uint64_t key);

  /// Why these values could not show that the call went wrong; empty if they can.
  static std::string why_unverifiable(const Call& call, std::span<const int> ranks, Data data);

  Pattern input(int position, std::uint64_t round) const;
  /// To be read from the flow's input offset on.
  Pattern expected(const Flow& flow, std::uint64_t round) const;
  /// For memory that the call must leave alone.
  Pattern guard(int position, std::uint64_t round) const;

  /// The share of members whose loss would have shown in the first `rounds` rounds.
  double coverage(std::uint64_t rounds) const;

 private:
  Draw draw(std::uint64_t round) const;

  DataType dtype_;
  Op op_;
  bool reduces_;
  std::uint64_t elements_;
  std::span<const int> ranks_;
  Data data_;
  std::uint64_t key_;
  Pattern rank_result_ = {};
};

}  // namespace collbench
