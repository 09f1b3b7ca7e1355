#include "verify/check/group_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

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

std::string GroupValues::why_unverifiable(const Call& call, std::span<const int> ranks, Data data) {
  const bool reduces = call.traits().reduces;
  if (data == Data::kOrdinal) {
    return reduces ? collbench::why_unverifiable(call.dtype, call.op, call.members).value_or("")
                   : "";
  }
  const double largest = reduce_ranks(ranks, call.dtype, reduces ? call.op : Op::kMax).largest_step;
  if (largest <= exact_limit(call.dtype) && rank_tolerance(call)) return {};
  return fmt::format("{} cannot hold {} exactly", name_of(call.dtype),
                     reduces ? "this reduction of the ranks' ordinals" : "every rank's ordinal");
}

GroupValues::GroupValues(const Call& call, std::span<const int> ranks, Data data, std::uint64_t key)
    : dtype_(call.dtype),
      op_(call.op),
      reduces_(call.traits().reduces),
      elements_(call.total()),
      ranks_(ranks),
      data_(data),
      key_(derive(key, ranks.front())) {
  if (data != Data::kRank || !reduces_) return;
  const double result = reduce_ranks(ranks, dtype_, op_).result;
  rank_result_ = constant_values(dtype_, encode(dtype_, result), rank_tolerance(call).value());
}

Draw GroupValues::draw(std::uint64_t round) const {
  return {dtype_, static_cast<int>(ranks_.size()), key_, round};
}

Pattern GroupValues::input(int position, std::uint64_t round) const {
  if (data_ == Data::kRank) return constant_values(dtype_, encode(dtype_, ranks_[position]));
  if (reduces_) return reduction_input(draw(round), op_, position);
  return moved_values(dtype_, derive(derive(key_, round), ranks_[position]));
}

Pattern GroupValues::expected(const Flow& flow, std::uint64_t round) const {
  if (flow.source == Flow::Source::kZeros) return constant_values(dtype_, 0);
  if (flow.source == Flow::Source::kMember) return input(flow.member, round);
  return data_ == Data::kRank ? rank_result_ : reduction_result(draw(round), op_);
}

Pattern GroupValues::guard(int position, std::uint64_t round) const {
  return moved_values(dtype_, derive(derive(~key_, round), ranks_[position]));
}

double GroupValues::coverage(std::uint64_t rounds) const {
  if (!reduces_) return 1;
  if (data_ == Data::kOrdinal) return reduction_coverage(draw(0), op_, elements_, rounds);
  const auto members = static_cast<double>(ranks_.size());
  const auto holding = [&](int rank) {
    return static_cast<double>(std::ranges::count(ranks_, rank));
  };
  if (op_ == Op::kMin || op_ == Op::kMax || (op_ == Op::kProd && holding(0) > 0))
    return 1 / members;
  return 1 - holding(op_ == Op::kProd ? 1 : 0) / members;
}

}  // namespace collbench
