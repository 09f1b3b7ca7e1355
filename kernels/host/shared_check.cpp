#include "kernels/host/shared_check.h"

#include <algorithm>
#include <future>
#include <vector>

#include "kernels/host/sweep.h"

namespace collbench {
namespace {

Region slice_of(const Region& region, std::uint64_t begin, std::uint64_t end) {
  return {region.data + begin * region.pattern.element_bytes, end - begin, region.first + begin,
          region.pattern};
}

}  // namespace

Mismatch shared_check(const Region& region, const Region* next, int parts) {
  const auto start_of = [&](int part) { return region.count * part / parts; };
  const auto check = [&](int part) {
    const Region refill =
        slice_of(next != nullptr ? *next : region, start_of(part), start_of(part + 1));
    return host_check(slice_of(region, start_of(part), start_of(part + 1)),
                      next != nullptr ? &refill : nullptr);
  };
  // Where no thread can be made, a part is left for the caller's.
  std::vector<std::future<Mismatch>> others;
  for (int part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async | std::launch::deferred, check, part));

  Mismatch total = check(0);
  for (int part = 1; part < parts; ++part) {
    const Mismatch own = others[part - 1].get();
    const std::uint64_t start = start_of(part);
    // What follows the first wrong element must not have been refilled, so it is put back.
    if (total.wrong > 0 && next != nullptr)
      host_fill(slice_of(region, start, own.wrong > 0 ? start + own.first : start_of(part + 1)));
    total.examined += own.examined;
    if (own.wrong == 0) continue;
    total = {total.wrong + own.wrong, std::min(total.first, start + own.first), start + own.last,
             total.examined};
  }
  return total;
}

}  // namespace collbench
