#include "verify/plan/case.h"

#include <algorithm>
#include <set>

namespace collbench {

std::vector<Call> CollectiveSpec::calls_for(int members) const {
  Call call{collective, dtype, op, members, root, in_place, count};
  call.matrix = matrix;
  if (traits().ragged && !matrix) call.ragged_starts = skewed_starts(count, members, skew);
  if (collective == Collective::kPermute) call.pairs = pairing.pairs_for(members);
  call.reversed = reversed;
  call.premultiplies = premultiplies;
  const auto* list = std::get_if<TensorList>(&operands);
  if (list == nullptr) return {std::move(call)};
  std::vector<Call> calls;
  for (const Tensor& tensor : list->tensors) {
    call.count = tensor.count;
    call.dtype = tensor.dtype.value_or(dtype);
    calls.push_back(call);
  }
  return calls;
}

std::uint64_t CollectiveSpec::bytes_for(int members) const {
  std::uint64_t bytes = 0;
  for (const Call& call : calls_for(members)) bytes += call.total() * size_of(call.dtype);
  return bytes;
}

const CollectiveSpec* Case::collective() const {
  const auto* gradient = std::get_if<GradientSpec>(&work);
  return gradient != nullptr ? &gradient->backward : std::get_if<CollectiveSpec>(&work);
}

std::vector<DataType> Case::dtypes() const {
  if (const auto* sequence = std::get_if<SequenceSpec>(&work)) {
    std::set<DataType> types;
    for (const std::uint32_t call : sequence->order) {
      for (const DataType dtype : (*sequence->calls)[call].dtypes()) types.insert(dtype);
    }
    return {types.begin(), types.end()};
  }
  const CollectiveSpec* spec = collective();
  if (spec == nullptr) return {std::get<ReshardSpec>(work).dtype};
  if (!spec->traits().has_data()) return {};
  const auto* list = std::get_if<TensorList>(&spec->operands);
  if (list == nullptr) return {spec->dtype};
  std::vector<DataType> types;
  for (const Tensor& tensor : list->tensors) types.push_back(tensor.dtype.value_or(spec->dtype));
  return types;
}

std::uint64_t Case::most_elements() const {
  if (std::holds_alternative<SequenceSpec>(work)) return bytes;
  const CollectiveSpec* spec = collective();
  if (spec == nullptr) return std::get<ReshardSpec>(work).reshard->largest_shard();
  return bytes / (std::holds_alternative<TensorList>(spec->operands) ? 1 : size_of(spec->dtype));
}

double Case::bus_factor(int members) const {
  if (const auto* sequence = std::get_if<SequenceSpec>(&work)) {
    double bus_bytes = 0;
    for (const std::uint32_t call : sequence->order) {
      const Case& own = (*sequence->calls)[call];
      bus_bytes += static_cast<double>(own.bytes) * own.bus_factor(own.partition->largest);
    }
    return bus_bytes / static_cast<double>(bytes);
  }
  const CollectiveSpec* spec = collective();
  if (spec == nullptr) return std::get<ReshardSpec>(work).reshard->bus_factor();
  return collbench::bus_factor(spec->collective, members);
}

bool Case::crosses_link(int members) const {
  const CollectiveSpec* spec = collective();
  if (spec == nullptr) return bus_factor(members) > 0;
  if (spec->matrix) return spec->matrix->crosses_link();
  if (spec->collective != Collective::kPermute) return members > 1;
  return std::ranges::any_of(spec->pairing.pairs_for(members),
                             [](Pair pair) { return pair.source != pair.target; });
}

}  // namespace collbench
