#include "transports/local/member.h"

#include <algorithm>
#include <cstring>

namespace collbench {
namespace {

/// An in-place permute holds this much of its new data until its old data has been read.
constexpr std::size_t kStageBytes = std::size_t{128} << 10;

}  // namespace

void Member::prepare(const Call& call) {
  element_bytes_ = size_of(call.dtype);
  source_ = call.source_of(position_);
  const bool stages = call.collective == Collective::kPermute && call.in_place;
  if (stages) scratch_.resize(std::min(kStageBytes, call.count * element_bytes_));
}

void Member::run(const Call& call, Buffers buffers) {
  // A GPU's queue is emptied on both sides of the call, as only the threads' barriers order ranks.
  device_.synchronize();
  if (call.collective != Collective::kBarrier) {
    group_.threads[position_].buffers = buffers;
    group_.barrier.arrive_and_wait();
    move_data(call);
    device_.synchronize();
  }
  group_.barrier.arrive_and_wait();
}

void Member::move_data(const Call& call) {
  const Block whole{0, call.count};
  const Block share = own_share(call.count);
  switch (call.collective) {
    case Collective::kAllReduce:
      return reduce(call, share, share.offset, position_, call.members);
    case Collective::kReduce:
      return reduce(call, share, share.offset, call.root, 1);
    case Collective::kReduceScatter:
      return reduce(call, call.block(position_), 0, position_, 1);
    case Collective::kBroadcast:
      return copy(call.root, whole, position_, 0);
    case Collective::kScatter:
      return copy(call.root, call.block(position_), position_, 0);
    case Collective::kGather:
      return copy(position_, whole, call.root, call.block(position_).offset);
    case Collective::kAllGather:
    case Collective::kAllGatherV:
      for (int from = 0; from < call.members; ++from) {
        copy(from, {0, call.block(from).count}, position_, call.block(from).offset);
      }
      return;
    case Collective::kAllToAll:
    case Collective::kAllToAllV:
      if (call.in_place) return exchange_in_place(call);
      for (int to = 0; to < call.members; ++to) {
        copy(position_, call.sent(position_, to), to, call.received(position_, to).offset);
      }
      return;
    case Collective::kPermute:
      return permute(call);
    case Collective::kBarrier:
      return;
  }
}

/// Whole cache lines, so that two threads do not write to one.
Block Member::own_share(std::size_t count) const {
  const std::size_t line = 64 / element_bytes_;
  const std::size_t members = group_.threads.size();
  const std::size_t each = ((count + line - 1) / line + members - 1) / members * line;
  const std::size_t offset = std::min(each * position_, count);
  return {offset, std::min(each, count - offset)};
}

void Member::reduce(const Call& call, Block from, std::size_t to, int first_receiver,
                    int receivers) {
  if (from.count == 0) return;
  inputs_.resize(call.members);
  outputs_.resize(receivers);
  for (int i = 0, member = first_receiver; i < call.members;
       ++i, member = member + 1 == call.members ? 0 : member + 1) {
    const Buffers& buffers = group_.threads[member].buffers;
    inputs_[i] = buffers.input + from.offset * element_bytes_;
    if (i < receivers) outputs_[i] = buffers.output + to * element_bytes_;
  }
  device_.reducer().reduce_many({call.dtype, call.op, inputs_, outputs_, from.count, call.members});
}

/// Two members each swap half of the blocks that they owe each other.
void Member::exchange_in_place(const Call& call) {
  for (int peer = 0; peer < call.members; ++peer) {
    if (peer == position_) continue;
    const Block mine = call.sent(position_, peer);
    const std::size_t bytes = mine.count * element_bytes_;
    const std::size_t begin = position_ < peer ? 0 : bytes / 2;
    const std::size_t end = position_ < peer ? bytes / 2 : bytes;
    std::byte* const own = group_.threads[position_].buffers.input + mine.offset * element_bytes_;
    std::byte* const other =
        group_.threads[peer].buffers.input + call.sent(peer, position_).offset * element_bytes_;
    std::swap_ranges(own + begin, own + end, other + begin);
  }
}

void Member::permute(const Call& call) {
  const std::size_t bytes = call.count * element_bytes_;
  const std::size_t step = call.in_place ? kStageBytes : bytes;
  for (std::size_t done = 0; done < bytes; done += step) {
    const std::size_t length = std::min(step, bytes - done);
    std::byte* const output = group_.threads[position_].buffers.output + done;
    std::byte* const landing = call.in_place ? scratch_.data() : output;
    if (source_) {
      device_.copy({landing, length}, group_.threads[*source_].buffers.input + done);
    } else {
      device_.zero({landing, length});
    }
    if (!call.in_place) return;
    group_.barrier.arrive_and_wait();
    std::memcpy(output, landing, length);
  }
}

void Member::copy(int from, Block block, int to, std::size_t offset) const {
  const std::byte* const source =
      group_.threads[from].buffers.input + block.offset * element_bytes_;
  std::byte* const target = group_.threads[to].buffers.output + offset * element_bytes_;
  if (source != target) device_.copy({target, block.count * element_bytes_}, source);
}

}  // namespace collbench
