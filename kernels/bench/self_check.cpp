#include "kernels/bench/self_check.h"

#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "kernels/pattern/values.h"

namespace collbench {

void require_working_check(Device& device) {
  // The kernels take one path over a whole block of the pattern and another over what follows it.
  constexpr std::uint64_t kBlock = Echo::kBlockBytes / sizeof(float);
  constexpr std::uint64_t kCount = kBlock + 67;
  const Buffer memory = device.allocate(kCount * sizeof(float));
  const std::array region = {
      Region{memory.get(), kCount, kBlock, moved_values(DataType::kFloat32, 1)}};
  for (const std::uint64_t index : {kBlock / 3, kBlock + 30}) {
    device.fill(region);
    const auto spoilt = static_cast<std::uint32_t>(region[0].pattern.element(kBlock + index) ^ 1);
    device.write(memory.get() + index * sizeof spoilt, std::as_bytes(std::span(&spoilt, 1)));
    const Mismatch found = device.check(region).front();
    if (found == Mismatch{1, index, index, kCount}) continue;
    throw std::runtime_error(fmt::format(
        "collbench's check does not work on {}: given {} elements with one spoilt, it examined {} "
        "and called {} wrong",
        device.info().name, kCount, found.examined, found.wrong));
  }
}

}  // namespace collbench
