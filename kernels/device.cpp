#include "kernels/device.h"

#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kSpellings = std::to_array<Spelling>({{"cpu", "host"}, {"cuda", "gpu"}});

}  // namespace

std::string_view name_of(DeviceKind kind) { return name_in(kSpellings, kind); }

DeviceKind parse_device_kind(std::string_view word) {
  return parse_name<DeviceKind>(kSpellings, word, "device");
}

}  // namespace collbench
