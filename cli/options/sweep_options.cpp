#include "cli/options/sweep_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/errors.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/text.h"
#include "verify/plan/matrix_file.h"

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

auto ops_into(Sweep& sweep) {
  return [&sweep](const Words& occurrences) {
    Words plain;
    for (const std::string_view item : items_of(occurrences)) {
      const bool scales = same_name(item, "premulsum") || same_name(item, "mulsum");
      sweep.premul_sum |= scales;
      if (!scales) plain.emplace_back(item);
    }
    list_into(sweep.ops, parse_value<Op>, {all_values<Op>()})(plain);
  };
}

std::vector<Tensor> parse_tensors(std::string_view text) {
  constexpr std::size_t kMostTensors = 4096;
  std::vector<Tensor> tensors;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> parts = split(item, ':');
    if (parts.size() > 2)
      throw UsageError("--tensors: write each as COUNT:DTYPE, not " + quote(item));
    tensors.push_back({parse_whole(parts[0], "--tensors: each count", 1, std::uint64_t{1} << 34)});
    if (parts.size() == 2) tensors.back().dtype = parse_value<DataType>(parts[1]);
    if (tensors.size() > kMostTensors) throw UsageError("--tensors takes at most {}", kMostTensors);
  }
  return tensors;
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
  list_into(collectives, parse_value<Collective>, {all_values<Collective>()})({list});
  return collectives;
}

Option mesh_option(Sweep& sweep) {
  return {"--mesh", "AXES", "Lay the ranks out row-major, as in dp=2,tp=4",
          last([&](auto text) { sweep.mesh = Mesh::parse(text); })};
}

Option dtypes_option(Sweep& sweep) {
  return with_choices(
      names_of<DataType>("all"),
      {"-d,--dtypes", "LIST",
       "float32 (default), float64, float16, bfloat16, float8_e4m3,\nfloat8_e5m2, int8 to "
       "int64, uint8 to uint64, or all",
       list_into(sweep.dtypes, parse_value<DataType>, {all_values<DataType>()})});
}

Option algorithms_option(Words& names) {
  return {"--algorithms", "LIST",
          "Force each of these algorithms of Open MPI or NCCL in turn; default\nis the library's "
          "own choice, and all is that and every other",
          list_into(names, [](auto name) { return name; })};
}

OptionGroup tensor_options(Sweep& sweep) {
  static constexpr auto kYesOrNo = std::to_array<Spelling>({{"yes", "true"}, {"no", "false"}});
  static constexpr auto kOnto = std::to_array<Spelling>({{"poison"}, {"zeros"}});
  const auto shape = [](auto text) { return parse_shape(text, "--shape"); };
  const auto dim = [](std::string_view text) {
    const bool negative = text.starts_with('-');
    return static_cast<int>(parse_whole(text.substr(negative ? 1 : 0), "a dimension", 0, 16)) *
           (negative ? -1 : 1);
  };
  const auto in_flight = [](auto text) { return parse_whole(text, "--in-flight", 1, 1024); };
  const auto tensors = [&](const Words& occurrences) {
    for (const std::string& text : occurrences) sweep.tensor_lists.push_back(parse_tensors(text));
  };
  return {
      "Tensors",
      {{"--shape", "LIST", "One rank's input as a tensor, such as 4x6, instead of sizes",
        list_into(sweep.shapes, shape)},
       {"--dim", "LIST", "The dimension that is gathered, scattered or split (default 0)",
        list_into(sweep.dims, dim)},
       {"--concat-dim", "LIST", "Where all_to_all joins (default: the same as --dim)",
        list_into(sweep.concat_dims, dim)},
       {"--tensors", "TENSORS", "Several in one coalesced call, as in 50:int32,25:float32", tensors,
        true},
       {"--coalesce", "yes|no", "With no, the tensors are separate calls, back to back",
        last([&](auto text) { sweep.separate = parse_name<bool>(kYesOrNo, text, "--coalesce"); })},
       {"--in-flight", "LIST", "Start this many calls before waiting for any",
        list_into(sweep.in_flight, in_flight)},
       {"--aggregate", "LIST", "Give the library this many calls as one group",
        list_into(sweep.aggregates,
                  [](auto text) { return parse_whole(text, "--aggregate", 1, 1024); })},
       {"--graph", "LIST", "With yes, each batch is the replay of a CUDA graph",
        list_into(sweep.graphs,
                  [](auto text) { return !parse_name<bool>(kYesOrNo, text, "--graph"); })},
       {"--onto", "WHAT", "What outputs hold before a call: poison (default) or zeros",
        last([&](auto text) { sweep.onto_zeros = parse_name<bool>(kOnto, text, "--onto"); })},
       {"--backward", "", "Follow each case with the collective that autograd would run",
        set(sweep.backward)}}};
}

OptionGroup sweep_options(Sweep& sweep) {
  const auto root = [](auto text) { return parse_whole(text, "--root", 0, kMostRanks); };
  const auto offset = [](auto text) { return parse_whole(text, "--offset", 0, 1 << 20); };
  const auto skew = [](auto text) { return parse_share(text, "--skew"); };
  const auto pairs = [&](const Words& occurrences) {
    sweep.pairings.clear();
    for (const std::string& text : occurrences) sweep.pairings.push_back(Pairing::parse(text));
  };
  const auto matrices = [&](const Words& paths) {
    for (const std::string& path : paths)
      sweep.matrices.push_back(std::make_shared<SendMatrix>(read_matrix(path)));
  };
  return {"Cases (lists multiply)",
          {{"--sizes", "LIST",
            "Bytes of the larger buffer: 4097, 1K,1.5M, 8:1G (doubling),\n8:1G:x4 or 1M:8M:+1M "
            "(default 8:64M)",
            sizes_into(sweep, "--sizes")},
           {"--counts", "LIST", "Elements of one rank's input, instead of sizes",
            sizes_into(sweep, "--counts")},
           dtypes_option(sweep),
           with_choices(names_of<Op>("premulsum all"),
                        {"-o,--ops", "LIST",
                         "sum (default), prod, min, max, avg, or all; and NCCL's premulsum",
                         ops_into(sweep)}),
           {"-r,--root", "LIST", "Positions in the group (default 0), or all",
            list_into(sweep.roots, root, {std::vector<int>{}})},
           with_choices({"even-odd", "node", "rail", "rack"},
                        {"--groups", "GROUPS",
                         "'{{0,2},{1,3}}', '0,2;1,3', '[2,2]<=[2,2]T(1,0)', even-odd, node,\nrail "
                         "or rack; repeat "
                         "it "
                         "for more",
                         [&](const Words& occurrences) { sweep.groups = occurrences; }, true}),
           mesh_option(sweep),
           {"--axes", "NAMES", "Groups that span these axes of the mesh; repeat it for more",
            [&](const Words& occurrences) { sweep.axes = occurrences; }, true},
           {"--pairs", "PAIRS", "For collective_permute: ring (default), shift:K or 0:1,1:2", pairs,
            true},
           {"--skew", "LIST",
            "For _v collectives: how much shorter the last block is than the\nfirst, from 0 to 1 "
            "(default 0.5; 1 makes it empty)",
            list_into(sweep.skews, skew)},
           {"--matrix", "FILE",
            "For all_to_all_v: a table of the elements that each member (a row)\nsends to each (a "
            "column); --sizes scales it",
            matrices, true},
           with_choices({"out", "in", "both"}, {"--placement", "WHERE", "out (default), in or both",
                                                [&](const Words& occurrences) {
                                                  sweep.in_place = parse_placements(occurrences);
                                                },
                                                true}),
           {"--offset", "LIST", "Misalign the buffers by this many elements",
            list_into(sweep.offsets, offset)},
           with_choices(names_of<Data>(), {"--data", "LIST",
                                           "ordinal (default); rank or ones, which are easy to "
                                           "read; random or\nequal, which round; "
                                           "overflow, which wraps around",
                                           list_into(sweep.data, parse_value<Data>)})}};
}

void complete_sweep(Sweep& sweep) {
  const int ways =
      int{!sweep.sizes.empty()} + int{!sweep.shapes.empty()} + int{!sweep.tensor_lists.empty()};
  if (ways > 1) throw UsageError("give only one of --sizes, --counts, --shape and --tensors");
  if (!sweep.matrices.empty() && std::ranges::count(sweep.collectives, Collective::kAllToAllV) == 0)
    throw UsageError("--matrix needs the collective all_to_all_v");
  if (!sweep.matrices.empty() && sweep.skews != std::vector{kDefaultSkew})
    throw UsageError("give --matrix or --skew, not both");
  sweep.has_default_sizes = ways == 0;
  if (ways == 0) sweep.sizes = parse_sizes("8:64M", "--sizes");
  if (sweep.shapes.empty() && (sweep.dims != std::vector{0} || !sweep.concat_dims.empty()))
    throw UsageError("--dim and --concat-dim need --shape");
  if (sweep.separate && sweep.tensor_lists.empty()) throw UsageError("--coalesce needs --tensors");
  if (!sweep.axes.empty() && !sweep.mesh) throw UsageError("--axes needs --mesh");
  if (sweep.mesh && sweep.axes.empty())
    throw UsageError("--mesh needs --axes, to say which axes a group spans");
}

}  // namespace collbench
