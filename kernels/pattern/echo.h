#pragma once

#include <cstdint>

#include "kernels/elements/portable.h"

namespace collbench {

/// Lets kernels run at the speed of memory, whatever a formula costs. After the first block, each
/// block of a stream is 16 copies of a fresh period of the formula, each rotated by another amount.
/// Two copies are never a multiple of 256 bytes apart, and their distance changes with the round.
struct Echo {
  static constexpr std::uint32_t kPeriodBytes = 8192;
  static constexpr std::uint32_t kCopies = 16;
  static constexpr std::uint64_t kBlockBytes = std::uint64_t{kPeriodBytes} * kCopies;

  std::uint32_t step = 16;  ///< An odd multiple of 16 bytes.

  static Echo from(std::uint64_t key) { return {static_cast<std::uint32_t>(key >> 40) * 32 + 16}; }

  /// Where in the formula's own stream the period of a block after the first begins.
  COLLBENCH_INLINE static std::uint64_t period_of(std::uint64_t block) {
    return kBlockBytes + (block - 1) * kPeriodBytes;
  }

  /// Where in its block a byte of the period lands in one copy.
  COLLBENCH_INLINE std::uint32_t place(std::uint32_t copy, std::uint32_t byte) const {
    return copy * kPeriodBytes + (byte - copy * step) % kPeriodBytes;
  }

  /// The byte of the formula's own stream that a byte of the pattern repeats.
  COLLBENCH_INLINE std::uint64_t source(std::uint64_t byte) const {
    const auto low = static_cast<std::uint32_t>(byte);
    const std::uint32_t within = (low + low / kPeriodBytes % kCopies * step) % kPeriodBytes;
    return byte < kBlockBytes ? byte : period_of(byte / kBlockBytes) + within;
  }
};

}  // namespace collbench
