#include "transports/call/collective.h"

#include <array>

namespace collbench {
namespace {

constexpr Extent kEach = Extent::kBlockPerMember;

constexpr auto kTraits = std::to_array<Traits>({
    {.reduces = true},                                  // all_reduce
    {.reduces = true, .rooted = Rooted::kOutput},       // reduce
    {.rooted = Rooted::kInput},                         // broadcast
    {.output = kEach},                                  // all_gather
    {.output = kEach, .ragged = true},                  // all_gather_v
    {.output = kEach, .rooted = Rooted::kOutput},       // gather
    {.input = kEach, .rooted = Rooted::kInput},         // scatter
    {.input = kEach, .reduces = true},                  // reduce_scatter
    {.input = kEach, .output = kEach},                  // all_to_all
    {.input = kEach, .output = kEach, .ragged = true},  // all_to_all_v
    {},                                                 // collective_permute
    {.input = Extent::kNone, .output = Extent::kNone},  // barrier
});
static_assert(kTraits.size() == kNamesOf<Collective>.size);

}  // namespace

const Traits& traits_of(Collective collective) {
  return kTraits.at(static_cast<std::size_t>(collective));
}

double bus_factor(Collective collective, int members) {
  const double remote_share = (members - 1.0) / members;
  if (collective == Collective::kAllReduce) return 2 * remote_share;
  return traits_of(collective).blocked() ? remote_share : 1;
}

}  // namespace collbench
