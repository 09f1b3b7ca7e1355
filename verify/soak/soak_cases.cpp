#include "base/hash.h"
#include "verify/plan/sweep.h"
#include "verify/soak/soak.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

/// Gives the same numbers everywhere, which the standard distributions do not promise.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t key) : key_(key) {}

  std::uint64_t below(std::uint64_t limit) { return derive(key_, draws_++) % limit; }

  template <typename T>
  T one_of(const std::vector<T>& values) {
    return values[below(values.size())];
  }

 private:
  std::uint64_t key_;
  std::uint64_t draws_ = 0;
};

Sweep draw_sweep(SeededRandom& random, int ranks) {
  // Sizes are spread evenly over their logarithms.
  const std::uint64_t scale = kLargestDrawnBytes >> random.below(20);
  Sweep sweep{.collectives = {random.one_of(all_values<Collective>())},
              .sizes = {scale - random.below(scale / 2)},
              .dtypes = {random.one_of(all_values<DataType>())},
              .ops = {random.one_of(all_values<Op>())},
              .pairings = {{static_cast<int>(random.below(ranks))}},
              .skews = {random.one_of<double>({0, kDefaultSkew, 1})},
              .offsets = {random.one_of<std::size_t>({0, 0, 1, 3})},
              .in_place = {random.below(2) == 0},
              .in_flight = {random.one_of<int>({0, 0, 0, 4})}};
  if (random.below(3) == 0) {
    sweep.groups = {random.one_of(awkward_groups(ranks))};
  } else {
    sweep.roots = {static_cast<int>(random.below(ranks))};
  }
  return sweep;
}

}  // namespace

Case drawn_case(std::uint64_t key, std::span<const std::string> hosts) {
  for (SeededRandom random(key);;) {
    Case item = expand(draw_sweep(random, static_cast<int>(hosts.size())), hosts).front();
    item.terms.scenario = "soak";
    if (item.terms.skip_reason.empty()) return item;
  }
}

Case drift_case(std::span<const std::string> hosts) {
  Case item = expand({{Collective::kAllReduce}, {kLargestDrawnBytes}}, hosts).front();
  item.terms.scenario = "soak";
  return item;
}

}  // namespace collbench
