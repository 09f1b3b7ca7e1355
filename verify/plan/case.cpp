#include "verify/plan/case.h"

#include <algorithm>
#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kDataSpellings =
    std::to_array<Spelling>({{"ordinal"}, {"rank"}, {"ones"}, {"random"}, {"equal"}, {"overflow"}});

}  // namespace

std::string_view name_of(Data data) { return name_in(kDataSpellings, data); }
Data parse_data(std::string_view word) { return parse_name<Data>(kDataSpellings, word, "--data"); }

std::vector<Call> Case::calls_for(int members) const {
  Call call{collective, dtype, op, members, root, in_place, count};
  if (traits().ragged) call.ragged_starts = skewed_starts(count, members, skew);
  if (collective == Collective::kPermute && !reshard) call.pairs = pairing.pairs_for(members);
  call.reversed = forward && collective == Collective::kAllToAllV;
  call.overlapped = in_flight > 0 || coalesces() || aggregates();
  call.premultiplies = premultiplies;
  call.captured = graph;
  if (tensors.empty()) return {std::move(call)};
  std::vector<Call> calls(tensors.size(), call);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    calls[i].count = tensors[i].count;
    calls[i].dtype = tensors[i].dtype.value_or(dtype);
  }
  return calls;
}

std::vector<Step> Case::steps_for(const Call& call) const {
  if (reshard) return reshard->steps(dtype);
  if (!form) return packed_call(call, partition, 1, 1);
  return packed_call(call, partition, form->split_rows(traits(), call.members),
                     form->join_rows(traits(), call.members));
}

double Case::bus_factor(int members) const {
  if (!reshard) return collbench::bus_factor(collective, members);
  double moved = 0;
  for (const auto& [kind, call, groups, rows] : reshard->steps(dtype)) {
    if (kind != Step::Kind::kCall) continue;
    moved += static_cast<double>(call.total() * size_of(dtype)) *
             collbench::bus_factor(call.collective, call.members);
  }
  return moved / static_cast<double>(bytes);
}

bool Case::crosses_link(int members) const {
  if (reshard) return bus_factor(members) > 0;
  if (collective != Collective::kPermute) return members > 1;
  return std::ranges::any_of(pairing.pairs_for(members),
                             [](Pair pair) { return pair.source != pair.target; });
}

std::uint64_t Case::output_elements(int rank) const {
  const auto [group, position] = partition->places[rank];
  if (group < 0 || !traits().has_data()) return 0;
  if (reshard) return elements_before(reshard->shard_shape(reshard->to()));
  if (traits().rooted == Rooted::kOutput && position != root) return 0;
  const std::size_t members = partition->groups[group].size();
  if (traits().ragged) return skewed_starts(count, static_cast<int>(members), skew).back();
  return traits().output == Extent::kBlockPerMember ? count * members : count;
}

bool Case::may_hide_unwritten(std::uint64_t calls) const {
  if (onto_zeros) return true;
  if (!in_place) return false;
  if (data == Data::kRank || data == Data::kOnes || data == Data::kEqual) return true;
  if (!traits().reduces || (op != Op::kMin && op != Op::kMax)) return false;
  // Some member holds each answer. Only the default values are sure to make that another within
  // three words or calls.
  return data != Data::kOrdinal ||
         (calls < 3 && count * size_of(dtype) < 3 * sizeof(std::uint64_t));
}

Case Case::with_default_values() const {
  Case item = *this;
  item.data = Data::kOrdinal;
  item.onto_zeros = false;
  return item;
}

void Case::measure() {
  bytes = 0;
  for (const Call& call : calls_for(partition->largest))
    bytes += call.total() * size_of(call.dtype);
}

}  // namespace collbench
