#include "transports/call/collective.h"

#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kSpellings = std::to_array<Spelling>({
    {"all_reduce"},
    {"reduce"},
    {"broadcast", "bcast collective_broadcast"},
    {"all_gather"},
    {"all_gather_v"},
    {"gather"},
    {"scatter"},
    {"reduce_scatter", "reduce_scatter_block"},
    {"all_to_all"},
    {"all_to_all_v", "ragged_all_to_all"},
    {"collective_permute", "permute ppermute sendrecv"},
    {"barrier"},
});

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
static_assert(kTraits.size() == kSpellings.size());

}  // namespace

const Traits& traits_of(Collective collective) {
  return kTraits.at(static_cast<std::size_t>(collective));
}

double bus_factor(Collective collective, int members) {
  const double remote_share = (members - 1.0) / members;
  if (collective == Collective::kAllReduce) return 2 * remote_share;
  return traits_of(collective).blocked() ? remote_share : 1;
}

std::string_view name_of(Collective collective) { return name_in(kSpellings, collective); }
std::vector<Collective> all_collectives() { return all_in<Collective>(kSpellings); }

Collective parse_collective(std::string_view word) {
  return parse_name<Collective>(kSpellings, word, "collective");
}

}  // namespace collbench
