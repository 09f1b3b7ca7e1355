#include "verify/check/error_sample.h"

#include <algorithm>
#include <cmath>

namespace collbench {
namespace {

constexpr std::uint64_t kWindow = 4096;
constexpr std::size_t kFromEachEnd = 32;

}  // namespace

ErrorSample::ErrorSample(const Fault& found, const FaultContext& where)
    : fault(found),
      context(where),
      format(format_of(where.spec().dtype)),
      bits_each(format.is_float() ? format.mantissa + 1 : format.bits - 3) {
  if (!context.slots.values().is_varied()) bits_each = 0;
  const std::size_t size = format.bits / 8;
  const Region& region = fault.expected;
  const auto take = [&](std::uint64_t first, std::uint64_t count) {
    std::vector<std::byte> bytes(count * size);
    context.device.read(bytes, region.data + first * size);
    const std::size_t enough = elements.size() + kFromEachEnd;
    for (std::uint64_t i = 0; i < count && elements.size() < enough; ++i) {
      const Element element{first + i, element_at(&bytes[i * size], size),
                            region.pattern.element(region.first + first + i)};
      if (!region.pattern.accepts(element.actual, element.expected)) elements.push_back(element);
    }
    return bytes;
  };
  const std::uint64_t end = fault.mismatch.last + 1;
  head = take(fault.mismatch.first, std::min(kWindow, end - fault.mismatch.first));
  // Memory that has changed again since the check leaves nothing to go on.
  if (elements.empty()) return;
  const std::uint64_t tail =
      std::max(elements.back().offset + 1, end - std::min<std::uint64_t>(end, kFromEachEnd));
  take(tail, end - tail);
}

bool ErrorSample::is_conclusive(double bits, double candidates) const {
  return bits * static_cast<double>(elements.size()) >= std::log2(candidates) + 8;
}

bool ErrorSample::all_equal(const Pattern& pattern, std::uint64_t first) const {
  return std::ranges::all_of(elements, [&](const Element& element) {
    return pattern.accepts(element.actual, pattern.element(first + element.offset));
  });
}

}  // namespace collbench
