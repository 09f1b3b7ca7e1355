#include "transports/gloo/member_call.h"

#include <fmt/format.h>
#include <gloo/allgather.h>
#include <gloo/allgatherv.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/alltoallv.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>
#include <gloo/gather.h>
#include <gloo/math.h>
#include <gloo/reduce.h>
#include <gloo/scatter.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "kernels/elements/arithmetic.h"
#include "kernels/host/reduce.h"

namespace collbench::gloo {
namespace {

/// Gloo's own collectives count theirs from 1.
constexpr std::uint8_t kPermuteSlotPrefix = 0x80;

/// Gloo has a float16, but its sums can be wrong.
bool needs_own_arithmetic(DataType dtype) {
  return format_of(dtype).is_float() && size_of(dtype) < 4;
}

::gloo::AllreduceOptions::Func combiner_for(DataType dtype, Op op) {
  using Function = void (*)(void*, const void*, const void*, std::size_t);
  if (needs_own_arithmetic(dtype)) {
    return [dtype, op](void* out, const void* a, const void* b, std::size_t count) {
      host_reduce({dtype, op, static_cast<std::byte*>(out), static_cast<const std::byte*>(a),
                   static_cast<const std::byte*>(b), count});
    };
  }
  return with_type(dtype, [op]<typename T>(T) -> Function {
    if constexpr (std::is_arithmetic_v<T>) {
      // These give the same bits as T, and cannot overflow a signed integer on the way.
      using Wrapping = std::conditional_t<sizeof(T) == 2, std::int16_t, CombinedAs<T, Op::kSum>>;
      if (op == Op::kMin) return ::gloo::min<T>;
      if (op == Op::kMax) return ::gloo::max<T>;
      if (op == Op::kProd) return ::gloo::product<Wrapping>;
      return ::gloo::sum<Wrapping>;
    }
    return nullptr;
  });
}

/// Gloo takes only the blocks' lengths, and lays them end to end.
std::vector<std::int64_t> lengths_of(const Call& call, const std::function<Block(int)>& block_of) {
  std::vector<std::int64_t> lengths;
  std::size_t end = 0;
  for (int peer = 0; peer < call.members; ++peer) {
    const Block block = block_of(peer);
    if (block.count > 0 && block.offset != end)
      throw std::logic_error("the blocks of a ragged call do not lie end to end");
    end += block.count;
    lengths.push_back(static_cast<std::int64_t>(block.count * size_of(call.dtype)));
  }
  return lengths;
}

template <typename Options>
Options tagged(const MemberCall::Resources& with) {
  Options options(with.context);
  options.setTag(with.tag);
  return options;
}

}  // namespace

std::string own_work_in(const Call& call) {
  std::vector<const char*> parts;
  if (call.traits().reduces && needs_own_arithmetic(call.dtype))
    parts.push_back("collbench's own arithmetic, as Gloo has no reliable 8- or 16-bit floats");
  if (call.traits().reduces && call.op == Op::kAvg)
    parts.push_back("collbench's own division, as Gloo has no avg");
  if (call.collective == Collective::kReduceScatter)
    parts.push_back("a copy of one block out of a whole all_reduce, as PyTorch does on Gloo");
  if (call.exchanges_in_place())
    parts.push_back("a copy of the input, as Gloo cannot send from and receive into one buffer");
  const auto is_sent = [](Pair pair) { return pair.source != pair.target; };
  if (call.collective == Collective::kPermute &&
      std::ranges::count_if(call.pairs, is_sent) < call.members)
    parts.push_back("collbench's own copy or zeros on a rank to which no other sends");
  return fmt::format("{}", fmt::join(parts, ", and "));
}

MemberCall::MemberCall(Call call, int position)
    : call_(std::move(call)),
      position_(position),
      is_root_(position == call_.root),
      block_bytes_(call_.count * size_of(call_.dtype)) {
  const Collective collective = call_.collective;
  if (call_.traits().reduces) combine_ = combiner_for(call_.dtype, call_.op);
  if (collective == Collective::kAllGatherV)
    received_ = lengths_of(call_, [&](int peer) { return call_.block(peer); });
  if (collective == Collective::kAllToAllV) {
    sent_ = lengths_of(call_, [&](int peer) { return call_.sent(position, peer); });
    received_ = lengths_of(call_, [&](int peer) { return call_.received(peer, position); });
    if (call_.in_place) scratch_bytes_ = std::reduce(sent_.begin(), sent_.end());
  } else if (call_.exchanges_in_place() || collective == Collective::kReduceScatter ||
             (collective == Collective::kReduce && !is_root_)) {
    scratch_bytes_ = call_.total() * size_of(call_.dtype);
  }
}

void MemberCall::run(Buffers buffers, const Resources& with) const {
  if (call_.exchanges_in_place()) {
    std::copy_n(buffers.input, scratch_bytes_, with.scratch);
    buffers.input = with.scratch;
  }
  switch (call_.collective) {
    case Collective::kAllReduce:
      return all_reduce(buffers, with);
    case Collective::kReduce:
      return reduce(buffers, with);
    case Collective::kReduceScatter:
      return reduce_scatter(buffers, with);
    case Collective::kBroadcast:
      return broadcast(buffers, with);
    case Collective::kAllGather:
      return all_gather(buffers, with);
    case Collective::kAllGatherV:
      return all_gather_v(buffers, with);
    case Collective::kGather:
      return gather(buffers, with);
    case Collective::kScatter:
      return scatter(buffers, with);
    case Collective::kAllToAll:
      return all_to_all(buffers, with);
    case Collective::kAllToAllV:
      return all_to_all_v(buffers, with);
    case Collective::kPermute:
      return permute(buffers, with);
    case Collective::kBarrier:
      auto options = tagged<::gloo::BarrierOptions>(with);
      return ::gloo::barrier(options);
  }
}

template <typename Options>
Options MemberCall::reduction(std::byte* in, std::byte* out, const Resources& with) const {
  auto options = tagged<Options>(with);
  options.setReduceFunction(combine_);
  // Gloo takes only an element's size from its type.
  const auto set_buffers = [&]<typename T>(T) {
    if (in != out) options.setInput(reinterpret_cast<T*>(in), call_.total());
    options.setOutput(reinterpret_cast<T*>(out), call_.total());
  };
  const std::size_t size = size_of(call_.dtype);
  if (size == 1) set_buffers(std::uint8_t{});
  if (size == 2) set_buffers(std::uint16_t{});
  if (size == 4) set_buffers(std::uint32_t{});
  if (size == 8) set_buffers(std::uint64_t{});
  return options;
}

void MemberCall::finish_average(std::byte* sums) const {
  if (call_.op == Op::kAvg) host_divide(call_.dtype, sums, call_.count, call_.members);
}

void MemberCall::all_reduce(Buffers buffers, const Resources& with) const {
  ::gloo::allreduce(reduction<::gloo::AllreduceOptions>(buffers.input, buffers.output, with));
  finish_average(buffers.output);
}

void MemberCall::reduce(Buffers buffers, const Resources& with) const {
  // Gloo keeps partial results in every member's output.
  auto options = reduction<::gloo::ReduceOptions>(buffers.input,
                                                  is_root_ ? buffers.output : with.scratch, with);
  options.setRoot(call_.root);
  ::gloo::reduce(options);
  if (is_root_) finish_average(buffers.output);
}

void MemberCall::reduce_scatter(Buffers buffers, const Resources& with) const {
  ::gloo::allreduce(reduction<::gloo::AllreduceOptions>(buffers.input, with.scratch, with));
  std::copy_n(with.scratch + position_ * block_bytes_, block_bytes_, buffers.output);
  finish_average(buffers.output);
}

void MemberCall::broadcast(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::BroadcastOptions>(with);
  options.setRoot(call_.root);
  if (is_root_ && !call_.in_place) options.setInput(buffers.input, block_bytes_);
  options.setOutput(buffers.output, block_bytes_);
  ::gloo::broadcast(options);
}

void MemberCall::all_gather(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::AllgatherOptions>(with);
  if (!call_.in_place) options.setInput(buffers.input, block_bytes_);
  options.setOutput(buffers.output, block_bytes_ * call_.members);
  ::gloo::allgather(options);
}

void MemberCall::all_gather_v(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::AllgathervOptions>(with);
  if (!call_.in_place) options.setInput(buffers.input, received_[position_]);
  options.setOutput(buffers.output, std::vector<std::size_t>(received_.begin(), received_.end()));
  ::gloo::allgatherv(options);
}

void MemberCall::gather(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::GatherOptions>(with);
  options.setRoot(call_.root);
  options.setInput(buffers.input, block_bytes_);
  if (is_root_) options.setOutput(buffers.output, block_bytes_ * call_.members);
  ::gloo::gather(options);
}

void MemberCall::scatter(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::ScatterOptions>(with);
  options.setRoot(call_.root);
  if (is_root_) {
    std::vector<std::byte*> blocks(call_.members);
    for (int peer = 0; peer < call_.members; ++peer)
      blocks[peer] = buffers.input + peer * block_bytes_;
    options.setInputs(std::move(blocks), block_bytes_);
  }
  options.setOutput(buffers.output, block_bytes_);
  ::gloo::scatter(options);
}

void MemberCall::all_to_all(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::AlltoallOptions>(with);
  options.setInput(buffers.input, block_bytes_ * call_.members);
  options.setOutput(buffers.output, block_bytes_ * call_.members);
  ::gloo::alltoall(options);
}

void MemberCall::all_to_all_v(Buffers buffers, const Resources& with) const {
  auto options = tagged<::gloo::AlltoallvOptions>(with);
  options.setInput(buffers.input, sent_);
  options.setOutput(buffers.output, received_);
  ::gloo::alltoallv(options);
}

void MemberCall::permute(Buffers buffers, const Resources& with) const {
  const std::optional<int> source = call_.source_of(position_);
  const std::optional<int> target = call_.target_of(position_);
  // Gloo has no connection from a member to itself.
  if (source == position_) {
    std::copy_n(buffers.input, block_bytes_, buffers.output);
    return;
  }
  const auto slot = ::gloo::Slot::build(kPermuteSlotPrefix, with.tag);
  const auto in = with.context->createUnboundBuffer(buffers.input, block_bytes_);
  const auto out = with.context->createUnboundBuffer(buffers.output, block_bytes_);
  if (source) out->recv(*source, slot);
  if (target) in->send(*target, slot);
  if (source) {
    out->waitRecv();
  } else {
    std::fill_n(buffers.output, block_bytes_, std::byte{});
  }
  if (target) in->waitSend();
}

}  // namespace collbench::gloo
