#include "verify/suites/nccl_tests_cases.h"

#include <fmt/format.h>

#include <map>

#include "base/quantities.h"

namespace collbench {
namespace {

std::vector<std::uint64_t> sizes_of(const PerfRun& run) {
  const bool multiplies = run.step_factor > 1;
  if (run.min_bytes == run.max_bytes) return {run.min_bytes};
  if (multiplies ? run.min_bytes == 0 : run.step_bytes == 0)
    throw PerfRefusal("the sizes would never grow; see -b, -i and -f", PerfRefusal::kBadSize);
  return parse_sizes(fmt::format("{}:{}:{}{}", run.min_bytes, run.max_bytes, multiplies ? "x" : "+",
                                 multiplies ? run.step_factor : run.step_bytes),
                     "-b to -e");
}

std::shared_ptr<const Partition> partition_of(const PerfRun& run, int ranks,
                                              int ranks_per_process) {
  std::map<std::uint64_t, Group> by_colour;
  for (int rank = 0; rank < ranks; ++rank)
    by_colour[run.group_of(rank / ranks_per_process)].push_back(rank);
  Grouping groups;
  for (auto& [colour, group] : by_colour) groups.push_back(std::move(group));
  return std::make_shared<Partition>(std::move(groups), ranks);
}

void set_size(Case& item, std::uint64_t bytes) {
  auto& spec = std::get<CollectiveSpec>(item.work);
  const std::size_t element = size_of(spec.dtype);
  const int members = item.partition->largest;
  spec.count = bytes / element;
  if (spec.traits().ragged) {
    spec.count = longest_skewed_block(spec.count, members, spec.skew);
  } else if (spec.traits().blocked()) {
    spec.count = spec.count / members * element / 16 * 16 / element;
  }
  item.bytes = spec.bytes_for(members);
  // nccl-tests prints such rows, and they count in its average.
  item.terms.skip_reason = spec.count == 0 ? "the size rounds down to 0" : "";
}

/// Every combination but the size and the placement.
std::vector<Case> variants_of(const PerfFlags& flags, Case item) {
  auto& spec = std::get<CollectiveSpec>(item.work);
  const Traits& traits = spec.traits();
  const int members = item.partition->smallest;
  const std::optional<int> root = traits.rooted == Rooted::kNo ? 0 : flags.root;
  if (root >= members) throw UsageError("-r is {}, but a group has only {} ranks", *root, members);
  std::vector<Case> variants;
  for (const DataType dtype : flags.dtypes) {
    for (const std::optional<Op> op :
         traits.reduces ? flags.ops : std::vector<std::optional<Op>>{Op::kSum}) {
      for (spec.root = root.value_or(0); spec.root <= root.value_or(members - 1); ++spec.root) {
        spec.dtype = dtype;
        spec.op = op.value_or(Op::kSum);
        spec.premultiplies = !op;
        variants.push_back(item);
      }
    }
  }
  return variants;
}

}  // namespace

std::vector<Case> perf_cases(const PerfFlags& flags, int ranks, int ranks_per_process) {
  const PerfRun& run = flags.run;
  CollectiveSpec spec{.collective = flags.collective,
                      .offset = static_cast<std::size_t>(run.unalign)};
  if (spec.traits().ragged) spec.skew = flags.spread;
  const Case base{spec, partition_of(run, ranks, ranks_per_process), 0, run.aggregated,
                  run.graph_launches > 0};
  if (spec.traits().blocked() && base.partition->smallest != base.partition->largest)
    throw UsageError("NCCL_TESTS_SPLIT makes groups of unequal size, which {} cannot take",
                     run.program);
  const std::vector<std::uint64_t> sizes = sizes_of(run);
  const std::vector<Case> variants = variants_of(flags, base);
  if (2 * variants.size() * sizes.size() * flags.cycles > kMostCases)
    throw UsageError("that is over {} rows", kMostCases / 2);
  // NCCL cannot exchange in place, so those columns are a second measurement out of place.
  const bool can_be_in_place =
      !Call{.collective = flags.collective, .in_place = true}.exchanges_in_place();
  std::vector<Case> cases;
  std::map<std::string, int> seen;
  for (Case item : variants) {
    for (std::size_t row = 0; row < flags.cycles * sizes.size(); ++row) {
      set_size(item, sizes[row % sizes.size()]);
      for (const bool is_second : {false, true}) {
        std::get<CollectiveSpec>(item.work).in_place = is_second && can_be_in_place;
        cases.push_back(item);
        cases.back().round = seen[item.id()]++;
      }
    }
  }
  return cases;
}

}  // namespace collbench
