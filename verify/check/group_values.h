#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "kernels/pattern/values.h"
#include "verify/program/program.h"

namespace collbench {

/// What the members of one group put into a call, and so what each flow must deliver.
/// A round chooses one set of values. It is the number of a call within its case, unless inputs
/// slide.
class GroupValues {
 public:
  /// The spec's ranks must outlive this, and why_unverifiable must be empty.
  GroupValues(const ValueSpec& spec, std::uint64_t key);

  /// Why these values could not show that the call went wrong; empty if they can.
  static std::string why_unverifiable(const ValueSpec& spec);

  const ValueSpec& spec() const { return spec_; }
  std::span<const int> ranks() const { return spec_.ranks; }

  /// The result has no formula, so a Reference must work it out from every member's input.
  bool needs_reference() const { return kind_ == Kind::kRounding || kind_ == Kind::kWrapping; }
  /// Calls 2k and 2k + 1 have the same inputs, and the results round.
  bool rounds() const { return kind_ == Kind::kRounding; }
  /// Elements differ with the index, so that a value says where it came from.
  bool is_varied() const { return kind_ != Kind::kConstant; }
  /// A right result may be any of several, and yet must be the same on all replicas. A profile's
  /// tolerance waives that.
  bool needs_agreement() const;
  bool members_differ() const {
    return !spec_.is_global && spec_.data != Data::kEqual && spec_.data != Data::kOnes;
  }

  Pattern input(int position, std::uint64_t round) const;
  /// To be read from the flow's input offset on.
  Pattern expected(Flow::Source source, int member, std::uint64_t round) const;
  /// What an output holds before the call.
  Pattern blank(Flow::Source source, int member, std::uint64_t round) const;
  /// For memory that the call must leave alone.
  Pattern guard(int position, std::uint64_t round) const;

  /// The share of members whose loss would have shown in the first `rounds` rounds, if known.
  std::optional<double> coverage(std::uint64_t rounds) const;

 private:
  enum class Kind : std::uint8_t { kMoved, kExact, kConstant, kRounding, kWrapping };

  static Kind kind_of(const ValueSpec& spec);
  Draw draw(std::uint64_t round) const;

  ValueSpec spec_;
  Kind kind_;
  std::uint64_t key_;
  Tolerance tolerance_ = {};  ///< A profile's.
  Pattern constant_result_ = {};
};

}  // namespace collbench
