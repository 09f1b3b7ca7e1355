#include "verify/check/group_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "verify/check/reference.h"

namespace collbench {
namespace {

/// The type holds every whole number from 0 to this one, and so does a double.
double exact_limit(DataType dtype) {
  const Format& format = format_of(dtype);
  return format.is_float() ? std::ldexp(1.0, format.mantissa + 1)
                           : std::ldexp(1.0, std::min(format.value_bits(), 53)) - 1;
}

struct RankReduction {
  double result;
  double largest_step;  ///< In any order.
};

std::vector<int> constants_of(Data data, std::span<const int> ranks) {
  if (data == Data::kRank) return {ranks.begin(), ranks.end()};
  return std::vector<int>(ranks.size(), 1);
}

RankReduction reduce_ranks(std::span<const int> ranks, DataType dtype, Op op) {
  const auto [least, most] = std::ranges::minmax(ranks);
  const double sum = std::accumulate(ranks.begin(), ranks.end(), 0.0);
  const double mean = sum / static_cast<double>(ranks.size());
  double product = 1;
  for (const int rank : ranks) product *= std::max(rank, 1);
  switch (op) {
    case Op::kProd:
      return {least == 0 ? 0 : product, product};
    case Op::kMin:
      return {static_cast<double>(least), static_cast<double>(most)};
    case Op::kMax:
      return {static_cast<double>(most), static_cast<double>(most)};
    case Op::kAvg:
      return {format_of(dtype).is_float() ? mean : std::floor(mean), sum};
    case Op::kSum:
      break;
  }
  return {sum, sum};
}

std::optional<std::uint64_t> rank_tolerance(const Call& call) {
  if (!call.traits().reduces || call.op != Op::kAvg || !format_of(call.dtype).is_float()) return 0;
  return mean_tolerance(call.dtype, call.members, call.members);
}

}  // namespace

GroupValues::Kind GroupValues::kind_of(Data data, const Call& call) {
  if (data == Data::kRank || data == Data::kOnes) return Kind::kConstant;
  if (!call.traits().reduces) return Kind::kMoved;
  // Flipping a bit negates only a float.
  if (data == Data::kOverflow || (call.premultiplies && !format_of(call.dtype).is_float()))
    return Kind::kWrapping;
  // Integers do not round, and their exact values are random already.
  const bool exact =
      data == Data::kOrdinal || (data == Data::kRandom && !format_of(call.dtype).is_float());
  return exact ? Kind::kExact : Kind::kRounding;
}

std::string GroupValues::why_unverifiable(const Case& item, const Call& call,
                                          std::span<const int> ranks) {
  const bool is_float = format_of(call.dtype).is_float();
  if (call.premultiplies && item.data != Data::kOrdinal)
    return "premulsum takes only the default --data";
  switch (kind_of(item.data, call)) {
    case Kind::kMoved:
      return {};
    case Kind::kExact:
      return collbench::why_unverifiable(call.dtype, call.op, call.members).value_or("");
    case Kind::kRounding:
      return is_float ? why_unbounded(call) : "--data equal is for reductions of floats";
    case Kind::kWrapping:
      if (is_float) return "--data overflow is for reductions of integers";
      return call.op == Op::kAvg ? "libraries define no average of integers that overflow" : "";
    case Kind::kConstant:
      break;
  }
  const Op op = call.traits().reduces ? call.op : Op::kMax;
  const double largest = reduce_ranks(constants_of(item.data, ranks), call.dtype, op).largest_step;
  if (largest <= exact_limit(call.dtype) && rank_tolerance(call)) return {};
  return fmt::format("{} cannot hold the values of --data {} exactly", name_of(call.dtype),
                     name_of(item.data));
}

GroupValues::GroupValues(const Case& item, const Call& call, std::span<const int> ranks,
                         std::uint64_t key)
    : dtype_(call.dtype),
      op_(call.op),
      reduces_(call.traits().reduces),
      elements_(call.total()),
      ranks_(ranks),
      // Every rank's shard is a view of one global tensor.
      data_(item.reshard ? Data::kEqual : item.data),
      kind_(kind_of(data_, call)),
      onto_zeros_(item.onto_zeros),
      premultiplies_(call.premultiplies),
      key_(derive(key, ranks.front())) {
  const Format& format = format_of(dtype_);
  if (item.terms.tolerance && format.is_float()) {
    tolerance_ =
        tolerance_of(dtype_, std::llround(std::ldexp(*item.terms.tolerance, format.mantissa + 1)));
  }
  if (kind_ != Kind::kConstant || !reduces_) return;
  const double result = reduce_ranks(constants_of(data_, ranks), dtype_, op_).result;
  constant_result_ = constant_values(dtype_, encode(dtype_, result), rank_tolerance(call).value());
}

Draw GroupValues::draw(std::uint64_t round) const {
  return {dtype_, static_cast<int>(ranks_.size()), key_, round};
}

Pattern GroupValues::input(int position, std::uint64_t round) const {
  if (kind_ == Kind::kExact) {
    Pattern term = reduction_input(draw(round), op_, position);
    const std::uint64_t signs = ~std::uint64_t{0} / term.element_mask()
                                << (8 * term.element_bytes - 1);
    if (premultiplies_ && scalar_of(position) < 0) term.flip ^= signs;
    return term;
  }
  if (kind_ == Kind::kConstant) {
    return constant_values(dtype_, encode(dtype_, data_ == Data::kRank ? ranks_[position] : 1));
  }
  const std::uint64_t key =
      derive(derive(key_, rounds() ? round / 2 : round), ranks_[members_differ() ? position : 0]);
  return rounds() ? rounding_values(dtype_, key, reach_for(op_)) : moved_values(dtype_, key);
}

Pattern GroupValues::expected(Flow::Source source, int member, std::uint64_t round) const {
  if (source == Flow::Source::kZeros) return constant_values(dtype_, 0);
  if (source == Flow::Source::kMember) return input(member, round);
  Pattern result = kind_ == Kind::kConstant ? constant_result_ : reduction_result(draw(round), op_);
  if (tolerance_.steps > result.tolerance.steps) result.tolerance = tolerance_;
  return result;
}

bool GroupValues::needs_agreement() const {
  return reduces_ && !needs_reference() && tolerance_.steps == 0 &&
         expected(Flow::Source::kReduction, 0, 0).tolerance.steps > 0;
}

Pattern GroupValues::blank(Flow::Source source, int member, std::uint64_t round) const {
  if (onto_zeros_) return constant_values(dtype_, 0);
  if (!needs_reference()) return expected(source, member, round).poisoned();
  // All ones is a NaN in every float type. No integer is sure to be wrong.
  return rounds() ? constant_values(dtype_, ~std::uint64_t{0} >> (64 - 8 * size_of(dtype_)))
                  : guard(0, round);
}

Pattern GroupValues::guard(int position, std::uint64_t round) const {
  return moved_values(dtype_, derive(derive(~key_, round), ranks_[position]));
}

std::optional<double> GroupValues::coverage(std::uint64_t rounds) const {
  if (kind_ == Kind::kMoved) return 1;
  if (kind_ != Kind::kExact || tolerance_.steps > 0) return std::nullopt;
  return reduction_coverage(draw(0), op_, elements_, rounds);
}

}  // namespace collbench
