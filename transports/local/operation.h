#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "transports/communicator.h"
#include "transports/control/thread_barrier.h"

namespace collbench {

struct ThreadGroup;

/// What one thread shows to its group, on a cache line of its own.
struct alignas(64) ThreadState {
  Buffers buffers;
  int gpu = 0;
  int group = -1;                          ///< During a split.
  std::shared_ptr<ThreadGroup> new_group;  ///< During a split.
};

/// The threads of one group.
struct ThreadGroup {
  ThreadGroup(int members, bool may_spin)
      : threads(members), spin(may_spin), barrier(members, may_spin) {}

  std::vector<ThreadState> threads;
  bool spin;
  alignas(64) ThreadBarrier barrier;
};

/// One thread's part in each collective. Between two barriers it reads and writes its group's
/// buffers directly, and no two threads write the same bytes. Exchanges in place need host memory.
/// It ends before it returns, even if it is overlapped.
class LocalOperation final : public Operation {
 public:
  LocalOperation(ThreadGroup& threads, int position, Device& device, Call call)
      : group_(threads), position_(position), device_(device), call_(std::move(call)) {
    if (call_.collective == Collective::kPermute && call_.in_place)
      scratch_.resize(std::min(kStageBytes, call_.count * element_bytes_));
  }

  void start(Buffers buffers) override {
    // A GPU's queue is emptied on both sides of the call, as only the threads' barriers order
    // ranks.
    device_.synchronize();
    if (call_.collective != Collective::kBarrier) {
      group_.threads[position_].buffers = buffers;
      group_.barrier.arrive_and_wait();
      move_data();
      device_.synchronize();
    }
    group_.barrier.arrive_and_wait();
  }

 private:
  /// An in-place permute holds this much of its new data until its old data has been read.
  static constexpr std::size_t kStageBytes = std::size_t{128} << 10;

  void move_data() {
    const Block whole{0, call_.count};
    const Block share = own_share(call_.count);
    switch (call_.collective) {
      case Collective::kAllReduce:
        return reduce(share, share.offset, position_, call_.members);
      case Collective::kReduce:
        return reduce(share, share.offset, call_.root, 1);
      case Collective::kReduceScatter:
        return reduce(call_.block(position_), 0, position_, 1);
      case Collective::kBroadcast:
        return copy(call_.root, whole, position_, 0);
      case Collective::kScatter:
        return copy(call_.root, call_.block(position_), position_, 0);
      case Collective::kGather:
        return copy(position_, whole, call_.root, call_.block(position_).offset);
      case Collective::kAllGather:
      case Collective::kAllGatherV:
        for (int from = 0; from < call_.members; ++from)
          copy(from, {0, call_.block(from).count}, position_, call_.block(from).offset);
        return;
      case Collective::kAllToAll:
      case Collective::kAllToAllV:
        if (call_.in_place) return exchange_in_place();
        for (int to = 0; to < call_.members; ++to)
          copy(position_, call_.sent(position_, to), to, call_.received(position_, to).offset);
        return;
      case Collective::kPermute:
        return permute();
      case Collective::kBarrier:
        return;
    }
  }

  void reduce(Block from, std::size_t to, int first_receiver, int receivers) {
    if (from.count == 0) return;
    inputs_.resize(call_.members);
    outputs_.resize(receivers);
    for (int i = 0, member = first_receiver; i < call_.members;
         ++i, member = member + 1 == call_.members ? 0 : member + 1) {
      const Buffers& buffers = group_.threads[member].buffers;
      inputs_[i] = buffers.input + from.offset * element_bytes_;
      if (i < receivers) outputs_[i] = buffers.output + to * element_bytes_;
    }
    device_.reducer().reduce_many(
        {call_.dtype, call_.op, inputs_, outputs_, from.count, call_.members});
  }

  /// Two members each swap half of the blocks that they owe each other.
  void exchange_in_place() {
    for (int peer = 0; peer < call_.members; ++peer) {
      if (peer == position_) continue;
      const Block mine = call_.sent(position_, peer);
      const std::size_t bytes = mine.count * element_bytes_;
      const std::size_t begin = position_ < peer ? 0 : bytes / 2;
      const std::size_t end = position_ < peer ? bytes / 2 : bytes;
      std::byte* const own = group_.threads[position_].buffers.input + mine.offset * element_bytes_;
      std::byte* const other =
          group_.threads[peer].buffers.input + call_.sent(peer, position_).offset * element_bytes_;
      std::swap_ranges(own + begin, own + end, other + begin);
    }
  }

  void permute() {
    const std::size_t bytes = call_.count * element_bytes_;
    const std::size_t step = call_.in_place ? kStageBytes : bytes;
    for (std::size_t done = 0; done < bytes; done += step) {
      const std::size_t length = std::min(step, bytes - done);
      std::byte* const output = group_.threads[position_].buffers.output + done;
      std::byte* const landing = call_.in_place ? scratch_.data() : output;
      if (source_) {
        device_.copy({landing, length}, group_.threads[*source_].buffers.input + done);
      } else {
        device_.zero({landing, length});
      }
      if (!call_.in_place) return;
      group_.barrier.arrive_and_wait();
      std::memcpy(output, landing, length);
    }
  }

  void copy(int from, Block block, int to, std::size_t offset) const {
    const std::byte* const source =
        group_.threads[from].buffers.input + block.offset * element_bytes_;
    std::byte* const target = group_.threads[to].buffers.output + offset * element_bytes_;
    if (source != target) device_.copy({target, block.count * element_bytes_}, source);
  }

  /// Whole cache lines, so that two threads do not write to one.
  Block own_share(std::size_t count) const {
    const std::size_t line = 64 / element_bytes_;
    const std::size_t members = group_.threads.size();
    const std::size_t each = ((count + line - 1) / line + members - 1) / members * line;
    const std::size_t offset = std::min(each * position_, count);
    return {offset, std::min(each, count - offset)};
  }

  ThreadGroup& group_;
  int position_;
  Device& device_;
  Call call_;
  std::size_t element_bytes_ = size_of(call_.dtype);
  std::optional<int> source_ = call_.source_of(position_);
  std::vector<std::byte> scratch_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

}  // namespace collbench
