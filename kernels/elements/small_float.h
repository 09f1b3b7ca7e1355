#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/elements/portable.h"

namespace collbench {

/// std::bit_cast for host and device.
template <typename To, typename From>
COLLBENCH_INLINE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// A float of 8 or 16 bits. The conversions are free of branches so that loops vectorise.
/// Without `kHasInfinity`, only the largest magnitude is NaN, and overflow saturates.
template <typename Bits, int kMantissa, bool kHasInfinity = true>
struct SmallFloat {
  static constexpr int kSignShift = 32 - 8 * sizeof(Bits);
  static constexpr int kDropped = 23 - kMantissa;
  static constexpr std::uint32_t kMagnitude = 0x7FFFFFFFU >> kSignShift;
  static constexpr std::uint32_t kRebias = (127 - (kMagnitude >> (kMantissa + 1))) << 23;
  static constexpr std::uint32_t kFirstSpecial =
      kHasInfinity ? kMagnitude >> kMantissa << kMantissa : kMagnitude;
  static constexpr std::uint32_t kOverflow = kHasInfinity ? kFirstSpecial : kMagnitude - 1;
  static constexpr std::uint32_t kSmallestNormal = kRebias + (1U << 23);
  /// The float whose last place is worth one subnormal step of this type.
  static constexpr std::uint32_t kSubnormalAnchor = kSmallestNormal + (kDropped << 23);

  Bits bits;

  COLLBENCH_INLINE float to_float() const {
    const std::uint32_t magnitude = bits & kMagnitude;
    const auto subnormal = same_bits<std::uint32_t>(same_bits<float>(kSubnormalAnchor + magnitude) -
                                                    same_bits<float>(kSubnormalAnchor));
    std::uint32_t wide = (magnitude << kDropped) + kRebias;
    if constexpr (kRebias != 0) {
      wide = magnitude < (1U << kMantissa) ? subnormal : wide;
      wide = magnitude >= kFirstSpecial ? (magnitude << kDropped) | 0x7F800000U : wide;
    }
    return same_bits<float>(wide | ((std::uint32_t{bits} << kSignShift) & 0x80000000U));
  }

  /// Rounds to nearest, ties to even.
  COLLBENCH_INLINE static SmallFloat from_float(float value) {
    const auto wide = same_bits<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    const std::uint32_t rounding = (1U << (kDropped - 1)) - 1 + ((magnitude >> kDropped) & 1U);
    std::uint32_t result = (magnitude - kRebias + rounding) >> kDropped;
    if constexpr (kRebias != 0) {
      const float anchored = same_bits<float>(magnitude) + same_bits<float>(kSubnormalAnchor);
      result = result > kOverflow ? kOverflow : result;
      result = magnitude < kSmallestNormal ? same_bits<std::uint32_t>(anchored) - kSubnormalAnchor
                                           : result;
    }
    result = magnitude > 0x7F800000U ? kMagnitude : result;
    return {static_cast<Bits>(result | ((wide & 0x80000000U) >> kSignShift))};
  }
};

using Float16 = SmallFloat<std::uint16_t, 10>;
using BFloat16 = SmallFloat<std::uint16_t, 7>;
using Float8E4M3 = SmallFloat<std::uint8_t, 3, false>;
using Float8E5M2 = SmallFloat<std::uint8_t, 2>;

}  // namespace collbench
