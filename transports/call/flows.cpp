#include "transports/call/flows.h"

namespace collbench {

std::vector<Flow> flows_to(const Call& call, int member) {
  using enum Flow::Source;
  const Block whole{0, call.count};
  std::vector<Flow> flows;
  if (call.traits().rooted == Rooted::kOutput && member != call.root) return flows;
  switch (call.collective) {
    case Collective::kAllReduce:
    case Collective::kReduce:
      return {{whole, kReduction}};
    case Collective::kReduceScatter:
      return {{whole, kReduction, 0, call.block(member).offset}};
    case Collective::kBroadcast:
      return {{whole, kMember, call.root}};
    case Collective::kScatter:
      return {{whole, kMember, call.root, call.block(member).offset}};
    case Collective::kAllGather:
    case Collective::kAllGatherV:
    case Collective::kGather:
      for (int from = 0; from < call.members; ++from)
        flows.push_back({call.block(from), kMember, from});
      break;
    case Collective::kAllToAll:
    case Collective::kAllToAllV:
      for (int from = 0; from < call.members; ++from) {
        flows.push_back(
            {call.received(from, member), kMember, from, call.sent(from, member).offset});
      }
      break;
    case Collective::kPermute:
      if (const auto source = call.source_of(member)) return {{whole, kMember, *source}};
      return {{whole, kZeros}};
    case Collective::kBarrier:
      break;
  }
  return flows;
}

BufferShape buffer_shape(const Call& call, int member) {
  if (call.matrix)
    return {{0, call.matrix->sent_by(member)}, {0, call.matrix->received_by(member)}};
  const Traits& traits = call.traits();
  const auto range = [&](Extent extent) -> Block {
    if (extent == Extent::kBlockPerMember || !traits.blocked()) return {0, call.total()};
    const Block own = call.block(member);
    return {call.in_place ? own.offset : 0, own.count};
  };
  return {range(traits.input), range(traits.output),
          traits.rooted != Rooted::kInput || member == call.root};
}

}  // namespace collbench
