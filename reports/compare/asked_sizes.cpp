#include "reports/compare/asked_sizes.h"

#include <algorithm>

#include "base/names.h"
#include "kernels/elements/data_type.h"
#include "transports/call/collective.h"

namespace collbench {
namespace {

/// A stored result may name what this release does not know, or nothing.
template <typename Value>
std::optional<Value> value_named(const std::vector<Value>& values, std::string_view name) {
  const auto found =
      std::ranges::find_if(values, [&](Value value) { return name_of(value) == name; });
  return found == values.end() ? std::nullopt : std::optional(*found);
}

bool rounds_as_nccl_tests(const Setup& setup) {
  return setup.imported_from == "nccl-tests" || setup.imported_from == "rccl-tests" ||
         (setup.command.size() > 1 && same_name(setup.command[1], "nccl-tests"));
}

std::uint64_t size_step(const Result& result, const Setup& setup) {
  const auto collective = value_named(all_collectives(), result.collective);
  const auto dtype = value_named(all_data_types(), result.dtype);
  if (!collective || !dtype) return 1;
  const Traits& traits = traits_of(*collective);
  if (!traits.blocked()) return size_of(*dtype);
  std::uint64_t members = 0;
  for (const GroupResult& group : result.groups)
    members = std::max<std::uint64_t>(members, group.ranks.size());
  if (members == 0) members = std::max(setup.world_size, 1);
  return members * (rounds_as_nccl_tests(setup) && !traits.ragged ? 16 : size_of(*dtype));
}

}  // namespace

AskedSizes asked_sizes(const Result& result, const Setup& setup) {
  return {result.bytes, result.bytes + size_step(result, setup) - 1};
}

}  // namespace collbench
