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

Case backward_of(const Case& forward) {
  Case item = forward;
  item.forward = std::make_shared<Case>(forward);
  const std::optional<Collective> adjoint = adjoint_of(forward.collective);
  if (!adjoint) {
    item.terms.skip_reason =
        fmt::format("the gradient of {} is no single collective", forward.name());
    return item;
  }
  if (forward.traits().reduces &&
      (forward.premultiplies || (forward.op != Op::kSum && forward.op != Op::kAvg))) {
    item.terms.skip_reason =
        fmt::format("the gradient of {} is no single collective", forward.op_name());
    return item;
  }
  item.collective = *adjoint;
  if (item.collective != Collective::kAllReduce) item.op = Op::kSum;
  if (item.collective == Collective::kPermute) item.pairing = inverse_of(forward.pairing);
  if (const auto& form = forward.form) {
    item.form = {form->output_shape(forward.traits(), forward.partition->largest), form->join_dim,
                 form->split_dim};
  }
  return item;
}

}  // namespace collbench
