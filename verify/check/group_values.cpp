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

/// Reduces the constants of --data rank or ones.
RankReduction reduce_ranks(const ValueSpec& spec, Op op) {
  std::vector<int> ranks(spec.ranks.begin(), spec.ranks.end());
  if (spec.data == Data::kOnes) std::ranges::fill(ranks, 1);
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
      return {format_of(spec.dtype).is_float() ? mean : std::floor(mean), sum};
    case Op::kSum:
      break;
  }
  return {sum, sum};
}

std::optional<std::uint64_t> rank_tolerance(const ValueSpec& spec) {
  if (!spec.reduces || spec.op != Op::kAvg || !format_of(spec.dtype).is_float()) return 0;
  return mean_tolerance(spec.dtype, spec.members(), spec.members());
}

}  // namespace

GroupValues::Kind GroupValues::kind_of(const ValueSpec& spec) {
  const Data data = spec.data;
  if (data == Data::kRank || data == Data::kOnes) return Kind::kConstant;
  if (!spec.reduces) return Kind::kMoved;
  // Flipping a bit negates only a float.
  if (data == Data::kOverflow || (spec.premultiplies && !format_of(spec.dtype).is_float()))
    return Kind::kWrapping;
  // Integers do not round, and their exact values are random already.
  const bool exact =
      data == Data::kOrdinal || (data == Data::kRandom && !format_of(spec.dtype).is_float());
  return exact ? Kind::kExact : Kind::kRounding;
}

std::string GroupValues::why_unverifiable(const ValueSpec& spec) {
  const bool is_float = format_of(spec.dtype).is_float();
  if (spec.premultiplies && spec.data != Data::kOrdinal)
    return "premulsum takes only the default --data";
  switch (kind_of(spec)) {
    case Kind::kMoved:
      return {};
    case Kind::kExact:
      return collbench::why_unverifiable(spec.dtype, spec.op, spec.members()).value_or("");
    case Kind::kRounding:
      return is_float ? why_unbounded(spec) : "--data equal is for reductions of floats";
    case Kind::kWrapping:
      if (is_float) return "--data overflow is for reductions of integers";
      return spec.op == Op::kAvg ? "libraries define no average of integers that overflow" : "";
    case Kind::kConstant:
      break;
  }
  const Op op = spec.reduces ? spec.op : Op::kMax;
  const double largest = reduce_ranks(spec, op).largest_step;
  if (largest <= exact_limit(spec.dtype) && rank_tolerance(spec)) return {};
  return fmt::format("{} cannot hold the values of --data {} exactly", name_of(spec.dtype),
                     name_of(spec.data));
}

GroupValues::GroupValues(const ValueSpec& spec, std::uint64_t key)
    : spec_(spec), kind_(kind_of(spec)), key_(derive(key, spec.ranks.front())) {
  const DataType dtype = spec.dtype;
  const Format& format = format_of(dtype);
  if (spec.tolerance && format.is_float())
    tolerance_ =
        tolerance_of(dtype, std::llround(std::ldexp(*spec.tolerance, format.mantissa + 1)));
  if (kind_ != Kind::kConstant || !spec.reduces) return;
  const double result = reduce_ranks(spec, spec.op).result;
  constant_result_ = constant_values(dtype, encode(dtype, result), rank_tolerance(spec).value());
}

Draw GroupValues::draw(std::uint64_t round) const {
  return {spec_.dtype, spec_.members(), key_, round};
}

Pattern GroupValues::input(int position, std::uint64_t round) const {
  if (kind_ == Kind::kExact) {
    Pattern term = reduction_input(draw(round), spec_.op, position);
    const std::uint64_t signs = ~std::uint64_t{0} / term.element_mask()
                                << (8 * term.element_bytes - 1);
    if (spec_.premultiplies && scalar_of(position) < 0) term.flip ^= signs;
    return term;
  }
  if (kind_ == Kind::kConstant) {
    return constant_values(
        spec_.dtype, encode(spec_.dtype, spec_.data == Data::kRank ? spec_.ranks[position] : 1));
  }
  const std::uint64_t key = derive(derive(key_, rounds() ? round / 2 : round),
                                   spec_.ranks[members_differ() ? position : 0]);
  return rounds() ? rounding_values(spec_.dtype, key, reach_for(spec_.op))
                  : moved_values(spec_.dtype, key);
}

Pattern GroupValues::expected(Flow::Source source, int member, std::uint64_t round) const {
  if (source == Flow::Source::kZeros) return constant_values(spec_.dtype, 0);
  if (source == Flow::Source::kMember) return input(member, round);
  Pattern result =
      kind_ == Kind::kConstant ? constant_result_ : reduction_result(draw(round), spec_.op);
  if (tolerance_.steps > result.tolerance.steps) result.tolerance = tolerance_;
  return result;
}

bool GroupValues::needs_agreement() const {
  return spec_.reduces && !needs_reference() && tolerance_.steps == 0 &&
         expected(Flow::Source::kReduction, 0, 0).tolerance.steps > 0;
}

Pattern GroupValues::blank(Flow::Source source, int member, std::uint64_t round) const {
  if (spec_.onto_zeros) return constant_values(spec_.dtype, 0);
  if (!needs_reference()) return expected(source, member, round).poisoned();
  // All ones is a NaN in every float type. No integer is sure to be wrong.
  return rounds()
             ? constant_values(spec_.dtype, ~std::uint64_t{0} >> (64 - 8 * size_of(spec_.dtype)))
             : guard(0, round);
}

Pattern GroupValues::guard(int position, std::uint64_t round) const {
  return moved_values(spec_.dtype, derive(derive(~key_, round), spec_.ranks[position]));
}

std::optional<double> GroupValues::coverage(std::uint64_t rounds) const {
  if (kind_ == Kind::kMoved) return 1;
  if (kind_ != Kind::kExact || tolerance_.steps > 0) return std::nullopt;
  return reduction_coverage(draw(0), spec_.op, spec_.elements, rounds);
}

}  // namespace collbench
