#include "kernels/device.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "kernels/base/names.h"

namespace collbench {
namespace {

constexpr auto kSpellings = std::to_array<Spelling>({{"cpu", "host"}, {"cuda", "gpu"}});

}  // namespace

std::string_view name_of(DeviceKind kind) { return name_in(kSpellings, kind); }

DeviceKind parse_device_kind(std::string_view word) {
  return parse_name<DeviceKind>(kSpellings, word, "device");
}

std::function<void()> Device::capture(const std::function<void()>& /*queue*/) {
  throw std::logic_error("this device has no graphs");
}

std::vector<Mismatch> Device::check_and_fill(std::span<const Region> regions,
                                             std::span<const Region> next) {
  std::vector<Mismatch> found = check(regions);
  if (std::ranges::all_of(found, [](const Mismatch& m) { return m.wrong == 0; })) fill(next);
  return found;
}

}  // namespace collbench
