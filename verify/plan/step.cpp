#include "verify/plan/step.h"

namespace collbench {

std::size_t Step::output_count() const {
  const bool one_block =
      kind == Kind::kSlice || (kind == Kind::kCall && call.traits().output == Extent::kOneBlock);
  return one_block ? call.count : call.total();
}

std::vector<Step> packed_call(const Call& call, const std::shared_ptr<const Partition>& partition,
                              std::size_t split_rows, std::size_t join_rows) {
  std::vector<Step> steps;
  if (split_rows > 1) steps.push_back({Step::Kind::kPack, call, partition, split_rows});
  steps.push_back({Step::Kind::kCall, call, partition});
  if (join_rows > 1) steps.push_back({Step::Kind::kUnpack, call, partition, join_rows});
  return steps;
}

}  // namespace collbench
