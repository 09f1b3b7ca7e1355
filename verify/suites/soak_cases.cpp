#include "kernels/pattern/noise.h"
#include "verify/plan/sweep.h"
#include "verify/suites/suites.h"

namespace collbench {
namespace {

/// Gives the same numbers everywhere, which the standard distributions do not promise.
class Dice {
 public:
  explicit Dice(std::uint64_t key) : key_(key) {}

  std::uint64_t below(std::uint64_t limit) { return derive(key_, rolls_++) % limit; }

  template <typename T>
  T one_of(const std::vector<T>& values) {
    return values[below(values.size())];
  }

 private:
  std::uint64_t key_;
  std::uint64_t rolls_ = 0;
};

Sweep draw_sweep(Dice& dice, int ranks) {
  // Sizes are spread evenly over their logarithms.
  const std::uint64_t scale = kLargestDrawnBytes >> dice.below(20);
  Sweep sweep{.collectives = {dice.one_of(all_collectives())},
              .sizes = {scale - dice.below(scale / 2)},
              .dtypes = {dice.one_of(all_data_types())},
              .ops = {dice.one_of(all_ops())},
              .pairings = {{static_cast<int>(dice.below(ranks))}},
              .skews = {dice.one_of<double>({0, kDefaultSkew, 1})},
              .offsets = {dice.one_of<std::size_t>({0, 0, 1, 3})},
              .in_place = {dice.below(2) == 0},
              .in_flight = {dice.one_of<int>({0, 0, 0, 4})}};
  if (dice.below(3) == 0) {
    sweep.groups = {dice.one_of(awkward_groups(ranks))};
  } else {
    sweep.roots = {static_cast<int>(dice.below(ranks))};
  }
  return sweep;
}

}  // namespace

Case drawn_case(std::uint64_t key, std::span<const std::string> hosts) {
  for (Dice dice(key);;) {
    Case item = expand(draw_sweep(dice, static_cast<int>(hosts.size())), hosts).front();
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
