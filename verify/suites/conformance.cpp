#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_set>

#include "verify/plan/sweep.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

using enum Collective;
using enum DataType;
using BlockCounts = std::vector<std::uint64_t>;

std::vector<bool> both_placements() { return {false, true}; }

class Suite {
 public:
  Suite(Level level, std::span<const std::string> hosts)
      : full_(level == Level::kFull), hosts_(hosts), n_(hosts.size()) {}

  std::vector<Case> build() && {
    add_framework_cases();
    add_flat_buffers();
    add_groups_and_pairs();
    add_tensors();
    add_reshards();
    add_arithmetic();
    return std::move(cases_);
  }

 private:
  void add(const std::string& scenario, std::vector<Case> cases) {
    for (Case& item : cases) {
      item.terms.scenario = scenario;
      // A product of lists has corners that no transport could run. They are no news.
      if (item.terms.skip_reason.empty() && ids_.insert(item.id()).second)
        cases_.push_back(std::move(item));
    }
  }

  /// `sweep.sizes` are the elements of one member's block.
  void add(const std::string& scenario, Sweep sweep) {
    const BlockCounts blocks = sweep.sizes;
    sweep.sizes_are_counts = true;
    for (const Collective collective : std::vector(sweep.collectives)) {
      const bool splits = traits_of(collective).input == Extent::kBlockPerMember;
      sweep.collectives = {collective};
      std::ranges::transform(blocks, sweep.sizes.begin(),
                             [&](auto count) { return count * (splits ? n_ : 1); });
      add(scenario, expand(sweep, hosts_));
    }
  }

  /// Counts beyond these would make the buffers of a large world too large.
  BlockCounts within_reach(BlockCounts counts) const {
    std::erase_if(counts, [&](auto count) { return count * n_ > (full_ ? 1U << 25 : 1U << 22); });
    return counts;
  }

  void add_framework_cases() {
    add("frameworks/ones-sum-to-the-world-size", {.collectives = {kAllReduce},
                                                  .dtypes = {kFloat32, kInt32},
                                                  .data = {Data::kOnes},
                                                  .in_place = both_placements(),
                                                  .shapes = {{2, 3}}});
    add("frameworks/two-tensors-reduced-together", {.collectives = {kAllReduce},
                                                    .data = {Data::kOnes, Data::kOrdinal},
                                                    .in_place = both_placements(),
                                                    .tensor_lists = {{{6}, {6}}}});
    add("frameworks/twenty-reductions-in-flight", {.collectives = {kAllReduce},
                                                   .in_place = both_placements(),
                                                   .shapes = {{2, 3}},
                                                   .in_flight = {20}});
    Grouping parity(std::min<std::size_t>(n_, 2));
    for (std::size_t rank = 0; rank < std::max<std::size_t>(n_ - n_ % 2, 1); ++rank)
      parity[rank % 2].push_back(static_cast<int>(rank));
    add("frameworks/ordinals-in-even-and-odd-groups", {.collectives = {kAllGather},
                                                       .sizes = {1},
                                                       .dtypes = {kInt32, kFloat32},
                                                       .groups = {grouping_text(parity)},
                                                       .data = {Data::kRank}});
    add("frameworks/reduce-scatter-32x3",
        {.collectives = {kReduceScatter}, .shapes = {{(31 / n_ + 1) * n_, 3}}});
    add("frameworks/mean-of-equal-random-inputs",
        {.collectives = {kAllReduce}, .sizes = {100}, .ops = {Op::kAvg}, .data = {Data::kEqual}});
    add("frameworks/broadcast-onto-zeros", {.collectives = {kBroadcast},
                                            .sizes = {100},
                                            .in_place = both_placements(),
                                            .onto_zeros = true});
    add("frameworks/reduce-leaves-zeros-alone",
        {.collectives = {kReduce}, .sizes = {100}, .onto_zeros = true});
    add("frameworks/ring-permute",
        {.collectives = {kPermute},
         .sizes = {100},
         .dtypes = {kInt32},
         .tensor_lists = {{{50, kInt32}, {75, kInt32}, {25, kFloat32}}}});
  }

  void add_flat_buffers() {
    const std::vector<Collective> all = all_values<Collective>();
    const std::vector<DataType> widths = {kInt8, kBFloat16, kFloat32, kFloat64};
    add("types-and-operators",
        {.collectives = all,
         .sizes = full_ ? within_reach({1, 67, 4099, 70001}) : BlockCounts{67},
         .dtypes = all_values<DataType>(),
         .ops = all_values<Op>(),
         .in_place = both_placements()});
    std::vector<int> roots;
    const std::size_t tried = std::min<std::size_t>(n_, full_ ? 64 : 8);
    for (std::size_t i = 0; i < tried; ++i)
      roots.push_back(static_cast<int>(n_ - 1 - i * n_ / tried));
    add("roots", {.collectives = {kReduce, kBroadcast, kGather, kScatter},
                  .sizes = {1, 1021},
                  .roots = roots,
                  .in_place = both_placements()});
    BlockCounts counts = {1, 2, 3, std::max<std::size_t>(n_ - 1, 1), 7, 13, 127, 1021, 8191};
    for (int power = 4; power <= (full_ ? 20 : 16); power += full_ ? 1 : 4)
      counts.insert(counts.end(), {(1U << power) - 1, (1U << power) + 1});
    add("awkward-counts", {.collectives = all,
                           .sizes = within_reach(counts),
                           .dtypes = full_ ? widths : std::vector{kInt8, kFloat32},
                           .in_place = both_placements()});
    add("misalignment",
        {.collectives = all,
         .sizes = within_reach({67, 4099}),
         .dtypes = widths,
         .offsets = full_ ? std::vector<std::size_t>{1, 2, 3, 7} : std::vector<std::size_t>{1},
         .in_place = both_placements()});
    add("skewed-and-empty-blocks", {.collectives = {kAllGatherV, kAllToAllV},
                                    .sizes = within_reach({1, 5, 1021, 70001}),
                                    .skews = {0, 0.9, 1},
                                    .in_place = both_placements()});
    add("large-buffers", expand({.collectives = all,
                                 .sizes = {full_ ? 64'000'003U : 4'000'037U},
                                 .in_place = both_placements()},
                                hosts_));
    add("in-flight", {.collectives = all,
                      .sizes = within_reach({3, 20011}),
                      .ops = {Op::kSum, Op::kAvg},
                      .in_place = both_placements(),
                      .in_flight = {4}});
  }

  void add_groups_and_pairs() {
    add("replica-groups", {.collectives = all_values<Collective>(),
                           .sizes = within_reach({5, 4099}),
                           .dtypes = full_ ? all_values<DataType>() : std::vector{kFloat32},
                           .ops = {Op::kSum, Op::kAvg},
                           .groups = awkward_groups(static_cast<int>(n_))});
    const int last = static_cast<int>(n_) - 1;
    add("permute-pairs",
        {.collectives = {kPermute},
         .sizes = {3, 70001},
         .pairings = {{0}, {-1}, {2}, {.listed = {{0, last}}}, {.listed = {{last, last}}}},
         .in_place = both_placements()});
  }

  void add_tensors() {
    const std::vector<Collective> blocked = {kAllGather, kGather, kScatter, kReduceScatter,
                                             kAllToAll};
    // Each dimension that is split must hold the world, so only one of them grows with it.
    for (std::size_t dim = 0; dim < 3; ++dim) {
      Shape shape = {2, 3, 5};
      shape[dim] *= n_;
      add("tensor-dimensions",
          {.collectives = blocked,
           .dtypes = full_ ? all_values<DataType>() : std::vector{kInt8, kFloat32},
           .shapes = {shape},
           .dims = {static_cast<int>(dim)},
           .concat_dims = {0, 1, 2}});
    }
    const std::vector<Tensor> mixed = {{1, kInt64},      {20011, kFloat32}, {3, kInt8},
                                       {257, kBFloat16}, {70001, kUInt8},   {2, kFloat64}};
    const std::vector<Collective> whole = {kAllReduce, kReduce, kBroadcast,
                                           kAllGather, kGather, kPermute};
    add("coalesced-tensors", {.collectives = whole,
                              .in_place = both_placements(),
                              .tensor_lists = {mixed},
                              .in_flight = {0, 3}});
    add("aggregated-calls",
        {.collectives = all_values<Collective>(), .sizes = {67}, .aggregates = {3}});
    add("mixed-sizes-back-to-back", {.collectives = whole,
                                     .in_place = both_placements(),
                                     .tensor_lists = {mixed},
                                     .separate = true});
    add("gradients", {.collectives = all_values<Collective>(),
                      .sizes = {11},
                      .ops = {Op::kSum, Op::kAvg},
                      .shapes = {{3, 2 * n_}},
                      .dims = {1},
                      .concat_dims = {0},
                      .backward = true});
  }

  void add_reshards() {
    std::size_t rows = 1;
    for (std::size_t divisor = 2; divisor * divisor <= n_; ++divisor)
      rows = n_ % divisor == 0 ? divisor : rows;
    const Mesh mesh = Mesh::parse(fmt::format("x={},y={}", rows, n_ / rows));
    std::vector<const char*> layouts = {"_,_", "x,_", "_,y", "x,y", "y,x"};
    // Both axes on one dimension need that dimension to hold the world.
    const bool small = n_ <= 256;
    if (small) layouts.push_back("y+x,_");
    const std::size_t side = small ? n_ : std::lcm(rows, n_ / rows);
    if (side > 512) return;
    for (const char* from : layouts) {
      for (const char* to : layouts) {
        add("reshard", expand(std::make_shared<Reshard>(mesh, Shape{2 * side, 3 * side}, from, to),
                              std::array{kFloat32}, static_cast<int>(n_)));
      }
    }
  }

  void add_arithmetic() {
    const std::vector<Collective> reductions = {kAllReduce, kReduce, kReduceScatter};
    add("averages-on-one-rank", {.collectives = {kAllReduce},
                                 .sizes = {2049, 4097, 8193},
                                 .dtypes = {kFloat64, kFloat32, kFloat16, kBFloat16},
                                 .ops = {Op::kAvg},
                                 .groups = {fmt::format("[{0},1]<=[{0}]", n_)}});
    add("rounding", {.collectives = reductions,
                     .sizes = full_ ? BlockCounts{3, 1021, 20011} : BlockCounts{1021},
                     .dtypes = {kFloat64, kFloat32, kFloat16, kBFloat16, kFloat8E4M3, kFloat8E5M2},
                     .ops = {Op::kSum, Op::kAvg, Op::kProd},
                     .data = {Data::kRandom}});
    // Open MPI saturates narrow sums and means to go on doing so, so only the full level asks.
    std::vector<DataType> integers = {kInt32, kUInt32, kInt64, kUInt64};
    if (full_) integers.insert(integers.end(), {kInt8, kUInt8, kInt16, kUInt16});
    add("overflow", {.collectives = reductions,
                     .sizes = {1021},
                     .dtypes = integers,
                     .ops = {Op::kSum, Op::kProd, Op::kMin, Op::kMax},
                     .data = {Data::kOverflow}});
  }

  bool full_;
  std::span<const std::string> hosts_;
  std::size_t n_;
  std::vector<Case> cases_;
  std::unordered_set<std::string> ids_;
};

}  // namespace

std::vector<std::string> awkward_groups(int ranks) {
  const Group all = whole_world(ranks).front();
  std::vector<std::string> groups = {"even-odd", grouping_text({{all.rbegin(), all.rend()}}),
                                     "node", "rail"};
  if (ranks > 2) groups.push_back(grouping_text({{all.begin() + 1, all.end()}, {0}}));
  if (ranks > 3)
    groups.push_back(grouping_text(
        {{all.rbegin(), all.rbegin() + ranks / 2}, {all.begin(), all.begin() + ranks / 2}}));
  return groups;
}

std::vector<Case> conformance_suite(Level level, std::span<const std::string> hosts) {
  return Suite(level, hosts).build();
}

}  // namespace collbench
