#include "verify/health/pair_layout.h"

#include <numeric>

namespace collbench {

PairLayout PairLayout::flat(int units) {
  PairLayout layout{{std::vector<int>(units)}, std::vector(units, -1)};
  std::iota(layout.rings.front().begin(), layout.rings.front().end(), 0);
  return layout;
}

PairRound PairLayout::neighbours(int round) const {
  PairRound pairs;
  for (const std::vector<int>& ring : rings) {
    const std::size_t size = ring.size();
    const std::size_t offset = size == 2 ? 0 : round % (2 + size % 2);
    for (std::size_t place = 0; place + 1 < size; place += 2) {
      const UnitPair pair(ring[(offset + place) % size], ring[(offset + place + 1) % size]);
      if (may_meet(pair)) pairs.push_back(pair);
    }
  }
  return pairs;
}

// The circle method.
PairRound PairLayout::every_pair(int round) const {
  const int circle = every_pair_rounds();
  // Rounds far apart give a unit partners far apart, which are less likely to share a fault.
  int stride = circle * 3 / 8 + 1;
  while (std::gcd(stride, circle) != 1) ++stride;
  const auto pivot = static_cast<int>(std::int64_t{round} * stride % circle);
  PairRound pairs;
  if (circle < units()) pairs.emplace_back(pivot, circle);
  for (int step = 1; 2 * step < circle; ++step)
    pairs.emplace_back((pivot + step) % circle, (pivot + circle - step) % circle);
  std::erase_if(pairs, [&](UnitPair pair) { return !may_meet(pair); });
  return pairs;
}

}  // namespace collbench
