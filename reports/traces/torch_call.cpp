#include "reports/traces/torch_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"
#include "reports/traces/document.h"

namespace collbench::traces {
namespace {

/// Counts stop here, so that their sums and products do not wrap.
constexpr std::uint64_t kTooMany = 2 * kLargestSize;

/// PyTorch spells each in many ways, which are alike without their underscores.
constexpr auto kTorchCalls = std::to_array<std::pair<Collective, std::string_view>>({
    {Collective::kAllReduce, " allreduce allreducecoalesced "},
    {Collective::kAllGather,
     " allgather allgatherbase allgathersingle allgatherintotensor allgathercoalesced"
     " allgatherintotensorcoalesced allgathersinglecoalesced "},
    {Collective::kReduceScatter,
     " reducescatter reducescatterbase reducescattersingle reducescattertensor"
     " reducescattertensorcoalesced reducescattersinglecoalesced "},
    {Collective::kAllToAllV, " alltoall alltoallv alltoallbase alltoallsingle "},
    {Collective::kPermute, " send recv recvanysource "},
    {Collective::kBroadcast, " broadcast broadcastoop "},
    {Collective::kReduce, " reduce reduceoop "},
    {Collective::kGather, " gather "},
    {Collective::kScatter, " scatter "},
    {Collective::kBarrier, " barrier allreducebarrier monitoredbarrier "},
});

struct TorchType {
  std::string_view names;
  DataType dtype;
  std::uint64_t parts = 1;  ///< Of `dtype` in one element.
  bool is_substitute = false;
  bool can_reduce = true;
};

constexpr auto kTorchTypes = std::to_array<TorchType>({
    {",Float,float,", DataType::kFloat32},
    {",BFloat16,", DataType::kBFloat16},
    {",Half,", DataType::kFloat16},
    {",Double,double,", DataType::kFloat64},
    {",Long,long,long int,long long,long long int,__int64,", DataType::kInt64},
    {",Int,int,", DataType::kInt32},
    {",Short,short,short int,", DataType::kInt16},
    {",Char,signed char,", DataType::kInt8},
    {",Byte,unsigned char,", DataType::kUInt8},
    {",UInt16,unsigned short,short unsigned int,", DataType::kUInt16},
    {",UInt32,unsigned int,", DataType::kUInt32},
    {",UInt64,unsigned long,long unsigned int,", DataType::kUInt64},
    {",Float8_e4m3fn,", DataType::kFloat8E4M3},
    {",Float8_e5m2,", DataType::kFloat8E5M2},
    // PyTorch itself hands these to the library as such.
    {",Bool,bool,", DataType::kUInt8, 1, true},
    {",ComplexHalf,complex<c10::Half>,", DataType::kFloat16, 2, true},
    {",ComplexFloat,complex<float>,", DataType::kFloat32, 2, true},
    {",ComplexDouble,complex<double>,", DataType::kFloat64, 2, true},
    {",Float8_e4m3fnuz,Float8_e5m2fnuz,Float8_e8m0fnu,Float4_e2m1fn_x2,", DataType::kUInt8, 1, true,
     false},
});

const TorchType* torch_type(std::string_view name) {
  if (name.starts_with("c10::")) name.remove_prefix(5);
  if (name.find(',') != std::string_view::npos) return nullptr;
  const std::string key = "," + std::string(name) + ",";
  for (const TorchType& type : kTorchTypes)
    if (type.names.find(key) != std::string_view::npos) return &type;
  return nullptr;
}

/// The peer in "send 0->1" or "recv 1<-0".
std::optional<std::uint64_t> peer_in(std::string_view name) {
  const std::size_t arrow = name.find_last_of("->");
  return arrow == std::string_view::npos ? std::nullopt : digits_in(name.substr(arrow + 1));
}

/// The counts that a call is replayed with, and whether they are a member's share.
std::pair<Counts, bool> sizes_of(const TorchCall& call, Collective collective) {
  const Traits& traits = traits_of(collective);
  if (!traits.blocked()) return {call.inputs.empty() ? call.outputs : call.inputs, false};
  const bool gathers = traits.input == Extent::kOneBlock;
  const Counts& shares = gathers ? call.inputs : call.outputs;
  const Counts& wholes = gathers ? call.outputs : call.inputs;
  // Only the root has a gather's or a scatter's large side.
  if (wholes.empty() || (traits.rooted != Rooted::kNo && !shares.empty())) return {shares, true};
  if (shares.size() > 1) return {shares, true};
  return {{total_of(wholes)}, false};
}

/// Elements for each member, or nothing if the splits do not fit the buffer.
Counts in_elements(const Counts& tensors, const Counts& splits) {
  if (tensors.size() > 1) return tensors;
  const std::uint64_t rows = total_of(splits);
  if (rows == 0) return total_of(tensors) == 0 ? splits : Counts();
  if (total_of(tensors) % rows != 0 || rows == kTooMany) return {};
  Counts elements = splits;
  for (std::uint64_t& count : elements) count *= total_of(tensors) / rows;
  return elements;
}

void add_exchange(const TorchCall& call, std::uint64_t parts, std::size_t place, RankGroup& group,
                  JobTrace& job) {
  const Counts& outputs = call.outputs.empty() ? call.inputs : call.outputs;
  Counts sent = in_elements(call.inputs, call.input_splits);
  Counts received = in_elements(outputs, call.output_splits);
  if (sent.empty() && received.empty()) {
    sent = {total_of(call.inputs)};
    received = {total_of(outputs)};
    if (!call.knows_splits) {
      job.assume(
          "The trace does not hold the splits of all_to_all, so each member's total is spread in "
          "proportion to what the others receive.");
    }
  }
  // A side without splits is even.
  if (sent.empty()) sent.assign(received.size(), total_of(call.inputs) / received.size());
  if (received.size() != sent.size()) received.assign(sent.size(), total_of(outputs) / sent.size());
  for (Counts* side : {&sent, &received})
    for (std::uint64_t& count : *side) count *= parts;
  group.exchanges.add(place, sent, received);
}

void say_what_is_missing(const TorchCall& call, Collective collective, JobTrace& job) {
  const Traits& traits = traits_of(collective);
  if (traits.reduces)
    job.assume("The trace does not hold the operator of a reduction, so sum is assumed.");
  if (traits.rooted != Rooted::kNo && !call.root)
    job.assume(
        "The trace does not hold the root of a call, so the group's first member is assumed.");
  if (traits.blocked()) {
    job.assume(
        "The trace does not hold the placement, so calls with an input and an output are "
        "assumed to be out of place.");
  }
}

}  // namespace

bool is_no_call(std::string_view name) {
  return name == "wait" || name == "init" || name == "coalesced" || name == "ALLGATHER_coalesced" ||
         name == "REDUCE_SCATTER_coalesced";
}

std::optional<Collective> torch_collective(std::string_view name) {
  std::string key = " " + std::string(name.substr(0, name.find(' '))) + " ";
  std::erase(key, '_');
  for (const auto& [collective, names] : kTorchCalls)
    if (names.find(key) != std::string_view::npos) return collective;
  return std::nullopt;
}

std::uint64_t members_implied_by(const TorchCall& call) {
  const std::optional<Collective> collective = torch_collective(call.name);
  if (!collective || !traits_of(*collective).blocked()) return 0;
  if (collective == Collective::kAllToAllV) {
    if (call.inputs.size() > 1) return call.inputs.size();
    return std::max(call.input_splits.size(), call.output_splits.size());
  }
  const std::uint64_t share = std::min(total_of(call.inputs), total_of(call.outputs));
  const std::uint64_t whole = std::max(total_of(call.inputs), total_of(call.outputs));
  return share > 0 && whole % share == 0 ? whole / share : 0;
}

bool add_torch_call(const TorchCall& call, std::uint32_t group, RankTrace& rank, JobTrace& job) {
  const auto skip = [&](const std::string& reason) {
    rank.skip(reason);
    return false;
  };
  const std::optional<Collective> collective = torch_collective(call.name);
  if (!collective) return skip("collbench has no collective " + quoted_name(call.name));
  RankCall plain{.collective = *collective, .group = group};
  if (collective == Collective::kBarrier) return job.add_call(rank, plain);

  const Traits& traits = traits_of(*collective);
  const bool is_exchange = collective == Collective::kAllToAllV;
  const auto [counts, is_share] = sizes_of(call, *collective);
  if (counts.empty() || call.types.empty())
    return skip("the trace holds no sizes or types for them");
  const TorchType* type = nullptr;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::string& name = call.types[std::min(index, call.types.size() - 1)];
    type = torch_type(name);
    if (type == nullptr || (traits.reduces && !type->can_reduce))
      return skip("collbench has no type " + quoted_name(name));
    if (type->is_substitute)
      job.assume(fmt::format("The type {} is replayed as {}.", name, name_of(type->dtype)));
    plain.tensors.push_back({type->dtype, std::min(counts[index], kTooMany) * type->parts});
  }
  plain.is_share = is_share && !is_exchange;
  plain.in_place = !traits.blocked() && !call.name.ends_with("_oop");

  std::optional<std::uint64_t> root = traits.rooted == Rooted::kNo ? 0 : call.root;
  if (collective == Collective::kPermute) {
    root = call.root ? call.root : peer_in(call.name);
    if (!root) return skip("the trace does not hold the peer of a send or receive");
    plain.transfer =
        call.name.starts_with("send") ? RankCall::Transfer::kSend : RankCall::Transfer::kReceive;
    plain.in_place = false;
  }
  plain.root = static_cast<int>(std::min(root.value_or(0), kMostTracedRanks));
  if (is_exchange) {
    if (std::max(total_of(call.inputs), total_of(call.outputs)) >= kTooMany)
      return skip("a size is over the limit of " + readable_bytes(kLargestSize));
    plain.tensors = {{type->dtype, 0}};
  }
  if (!job.add_call(rank, std::move(plain))) return false;
  if (is_exchange) add_exchange(call, type->parts, rank.order.size() - 1, rank.groups[group], job);
  say_what_is_missing(call, *collective, job);
  return true;
}

Counts counts_of_shapes(const nlohmann::json& shapes) {
  Counts counts;
  if (!shapes.is_array()) return counts;
  for (const nlohmann::json& shape : shapes) {
    const std::optional<Counts> lengths = wholes_in(shape);
    if (!lengths) return {};
    std::uint64_t count = 1;
    for (const std::uint64_t length : *lengths)
      count = length > 0 && count > kTooMany / length ? kTooMany : count * length;
    counts.push_back(count);
  }
  return counts;
}

std::uint64_t total_of(const Counts& counts) {
  std::uint64_t total = 0;
  for (const std::uint64_t count : counts)
    total = std::min(total + std::min(count, kTooMany), kTooMany);
  return total;
}

int members_in(const nlohmann::json& value, const RankTrace& rank, JobTrace& job) {
  std::vector<int> members;
  for (const std::uint64_t member : wholes_in(value).value_or(Counts()))
    members.push_back(checked_ranks(std::min(member, kMostTracedRanks) + 1, rank.path) - 1);
  std::vector<int> sorted = members;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    throw UsageError("{} is damaged: a group lists a rank twice", rank.path);
  return members.empty() ? -1 : job.index_of_members(std::move(members));
}

}  // namespace collbench::traces
