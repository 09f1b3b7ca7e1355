#include "cli/options/sweep_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "kernels/base/errors.h"
#include "kernels/base/names.h"
#include "kernels/base/text.h"
#include "verify/plan/sizes.h"

namespace collbench {
namespace {

bool asks_for_all(const Words& occurrences) {
  return std::ranges::any_of(items_of(occurrences),
                             [](auto item) { return same_name(item, "all"); });
}

/// Reads each item of a list. With `all`, that word stands for those values.
template <typename T, typename Parse>
auto list_into(std::vector<T>& values, Parse parse, std::optional<std::vector<T>> all = {}) {
  return [&values, parse, all](const Words& occurrences) {
    values.clear();
    for (const std::string_view item : items_of(occurrences)) {
      if (!all || !same_name(item, "all")) values.push_back(static_cast<T>(parse(item)));
    }
    if (all && asks_for_all(occurrences)) values = *all;
  };
}

auto sizes_into(Sweep& sweep, std::string_view option) {
  return [&sweep, option](const Words& occurrences) {
    if (!sweep.sizes.empty()) throw UsageError("give --sizes or --counts, not both");
    sweep.sizes = parse_sizes(fmt::format("{}", fmt::join(occurrences, ",")), option);
    sweep.sizes_are_counts = option == "--counts";
  };
}

std::vector<bool> parse_placements(const Words& occurrences) {
  constexpr auto kSpellings =
      std::to_array<Spelling>({{"out", "out_of_place"}, {"in", "in_place"}, {"both", "all"}});
  std::vector<bool> in_place;
  for (const std::string_view item : items_of(occurrences)) {
    const std::size_t row = find_spelling(kSpellings, item, "--placement");
    if (row != 1) in_place.push_back(false);
    if (row != 0) in_place.push_back(true);
  }
  return in_place;
}

}  // namespace

std::vector<Collective> parse_collectives(const std::string& list) {
  std::vector<Collective> collectives;
  list_into(collectives, parse_collective, {all_collectives()})({list});
  return collectives;
}

OptionGroup sweep_options(Sweep& sweep) {
  const auto root = [](auto text) { return parse_whole(text, "--root", 0, kMostRanks); };
  const auto offset = [](auto text) { return parse_whole(text, "--offset", 0, 1 << 20); };
  const auto skew = [](auto text) { return parse_share(text, "--skew"); };
  const auto pairs = [&](const Words& occurrences) {
    sweep.pairings.clear();
    for (const std::string& text : occurrences) sweep.pairings.push_back(Pairing::parse(text));
  };
  return {
      "Cases (lists multiply)",
      {{"--sizes", "LIST",
        "Bytes of the larger buffer: 4097, 1K,1.5M, 8:1G (doubling),\n8:1G:x4 or 1M:8M:+1M "
        "(default 8:64M)",
        sizes_into(sweep, "--sizes")},
       {"--counts", "LIST", "Elements of one rank's input, instead of sizes",
        sizes_into(sweep, "--counts")},
       {"-d,--dtypes", "LIST",
        "float32 (default), float64, float16, bfloat16, float8_e4m3,\nfloat8_e5m2, int8 to int64, "
        "uint8 to uint64, or all",
        list_into(sweep.dtypes, parse_data_type, {all_data_types()})},
       {"-o,--ops", "LIST", "sum (default), prod, min, max, avg, or all",
        list_into(sweep.ops, parse_op, {all_ops()})},
       {"-r,--root", "LIST", "Positions in the group (default 0), or all",
        list_into(sweep.roots, root, {std::vector<int>{}})},
       {"--groups", "GROUPS",
        "'{{0,2},{1,3}}', '0,2;1,3', '[2,2]<=[2,2]T(1,0)', even-odd, node\nor rail; repeat it for "
        "more",
        [&](const Words& occurrences) { sweep.groups = occurrences; }},
       {"--mesh", "AXES", "Lay the ranks out row-major, as in dp=2,tp=4",
        last([&](auto text) { sweep.mesh = Mesh::parse(text); })},
       {"--axes", "NAMES", "Groups that span these axes of the mesh; repeat it for more",
        [&](const Words& occurrences) { sweep.axes = occurrences; }},
       {"--pairs", "PAIRS", "For collective_permute: ring (default), shift:K or 0:1,1:2", pairs},
       {"--skew", "LIST",
        "For _v collectives: how much shorter the last block is than the\nfirst, from 0 to 1 "
        "(default 0.5; 1 makes it empty)",
        list_into(sweep.skews, skew)},
       {"--placement", "WHERE", "out (default), in or both",
        [&](const Words& occurrences) { sweep.in_place = parse_placements(occurrences); }},
       {"--offset", "LIST", "Misalign the buffers by this many elements",
        list_into(sweep.offsets, offset)},
       {"--data", "LIST", "ordinal (default), or rank for values that are easy to read",
        list_into(sweep.data, parse_data)}}};
}

void complete_sweep(Sweep& sweep) {
  if (sweep.sizes.empty()) sweep.sizes = parse_sizes("8:64M", "--sizes");
  if (!sweep.axes.empty() && !sweep.mesh) throw UsageError("--axes needs --mesh");
  if (sweep.mesh && sweep.axes.empty()) {
    throw UsageError("--mesh needs --axes, to say which axes a group spans");
  }
}

}  // namespace collbench
