#include "verify/plan/backward.h"

#include <fmt/format.h>

#include <algorithm>

namespace collbench {
namespace {

std::optional<Collective> adjoint_of(Collective collective) {
  using enum Collective;
  // clang-format off
  switch (collective) {
    case kReduce: return kBroadcast;
    case kBroadcast: return kReduce;
    case kAllGather: return kReduceScatter;
    case kReduceScatter: return kAllGather;
    case kGather: return kScatter;
    case kScatter: return kGather;
    case kAllReduce: case kAllToAll: case kAllToAllV: case kPermute: return collective;
    case kAllGatherV: case kBarrier: break;
  }
  // clang-format on
  return std::nullopt;
}

Pairing inverse_of(Pairing pairing) {
  if (pairing.listed.empty()) pairing.shift = -pairing.shift;
  for (Pair& pair : pairing.listed) std::swap(pair.source, pair.target);
  std::sort(pairing.listed.begin(), pairing.listed.end());
  return pairing;
}

}  // namespace

Case backward_of(Case item) {
  const CollectiveSpec forward = std::get<CollectiveSpec>(item.work);
  CollectiveSpec& backward =
      item.work.emplace<GradientSpec>(GradientSpec{forward, forward}).backward;
  const std::optional<Collective> adjoint = adjoint_of(forward.collective);
  const bool is_sum_or_average =
      !forward.premultiplies && (forward.op == Op::kSum || forward.op == Op::kAvg);
  if (!adjoint || (forward.traits().reduces && !is_sum_or_average)) {
    item.terms.skip_reason = fmt::format("the gradient of {} is no single collective",
                                         adjoint ? forward.op_name() : name_of(forward.collective));
    return item;
  }
  backward.collective = *adjoint;
  backward.reversed = adjoint == Collective::kAllToAllV && !forward.matrix;
  if (forward.matrix) backward.matrix = std::make_shared<SendMatrix>(forward.matrix->transposed());
  if (adjoint != Collective::kAllReduce) backward.op = Op::kSum;
  if (adjoint == Collective::kPermute) backward.pairing = inverse_of(forward.pairing);
  if (const auto* form = std::get_if<TensorForm>(&forward.operands)) {
    backward.operands = TensorForm{form->output_shape(forward.traits(), item.partition->largest),
                                   form->join_dim, form->split_dim};
  }
  return item;
}

}  // namespace collbench
