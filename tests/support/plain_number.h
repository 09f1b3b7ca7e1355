#pragma once

// Slow, plain arithmetic on elements, which shares no code with the product.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace plain {

/// Holds any 64-bit integer and any double exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

/// std::ldexp, which is slow for this type.
inline Number scaled(Number value, int power) {
  constexpr int kReach = 1200;
  static const auto kPowers = [] {
    std::array<Number, 2 * kReach> powers{};
    for (int i = 0; i < 2 * kReach; ++i) powers[i] = std::ldexp(1.0L, i - kReach);
    return powers;
  }();
  return std::abs(power) < kReach ? value * kPowers[power + kReach] : std::ldexp(value, power);
}

struct Type {
  int bits;
  bool is_signed;
  int mantissa = 0;  ///< Zero for integers.

  bool is_float() const { return mantissa > 0; }
  int bias() const { return (1 << (bits - 2 - mantissa)) - 1; }
  std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - bits); }

  Number largest() const {
    if (!is_float()) return scaled(1.0L, bits - (is_signed ? 1 : 0)) - 1;
    if (bits == 8 && mantissa == 3) return 448;
    return scaled(2 - scaled(1.0L, -mantissa), bias());
  }

  bool holds(Number value) const {
    const Number lowest = is_float() ? -largest() : is_signed ? -largest() - 1 : 0;
    return lowest <= value && value <= largest();
  }

  /// Infinities and NaNs read as numbers that the type does not hold.
  Number read(std::uint64_t raw) const {
    const bool negative = is_signed && (raw >> (bits - 1)) != 0;
    if (!is_float()) return static_cast<Number>(raw) - (negative ? scaled(1.0L, bits) : 0);
    const std::uint64_t one = std::uint64_t{1} << mantissa;
    const int field = static_cast<int>((raw & (mask() >> 1)) >> mantissa);
    const Number size = scaled(static_cast<Number>(raw % one + (field > 0 ? one : 0)),
                               std::max(field, 1) - bias() - mantissa);
    return negative ? -size : size;
  }

  /// Floats round to nearest even. Integers truncate and wrap.
  std::uint64_t write(Number value) const {
    if (!is_float()) {
      const Number whole = std::fabs(value);
      const auto size =
          static_cast<std::uint64_t>(whole < 0x1p64L ? whole : std::fmod(whole, 0x1p64L));
      return (value < 0 ? 0 - size : size) & mask();
    }
    const int field = value == 0 ? 1 : std::max(std::ilogb(value) + bias(), 1);
    const auto steps = static_cast<std::uint64_t>(
        std::nearbyint(scaled(std::fabs(value), mantissa + bias() - field)));
    const std::uint64_t sign = std::signbit(value) ? std::uint64_t{1} << (bits - 1) : 0;
    return sign | ((static_cast<std::uint64_t>(field - 1) << mantissa) + steps);
  }

  Number round(Number value) const { return read(write(value)); }
};

}  // namespace plain
