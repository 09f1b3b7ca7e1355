#include "verify/plan/case.h"

#include <array>

#include "kernels/base/names.h"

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

void Case::measure() {
  bytes = 0;
  for (const Call& call : calls_for(partition->largest))
    bytes += call.total() * size_of(call.dtype);
}

}  // namespace collbench
