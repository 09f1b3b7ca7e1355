#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/elements/data_type.h"
#include "kernels/elements/op.h"
#include "kernels/elements/portable.h"
#include "kernels/elements/small_float.h"

namespace collbench {

/// Calls `body` with a zero of the C++ type that stores `dtype`.
template <typename Body>
auto with_type(DataType dtype, Body body) {
  // clang-format off
  switch (dtype) {
    case DataType::kFloat32: return body(float{});
    case DataType::kFloat64: return body(double{});
    case DataType::kFloat16: return body(Float16{});
    case DataType::kBFloat16: return body(BFloat16{});
    case DataType::kFloat8E4M3: return body(Float8E4M3{});
    case DataType::kFloat8E5M2: return body(Float8E5M2{});
    case DataType::kInt8: return body(std::int8_t{});
    case DataType::kInt16: return body(std::int16_t{});
    case DataType::kInt32: return body(std::int32_t{});
    case DataType::kInt64: return body(std::int64_t{});
    case DataType::kUInt8: return body(std::uint8_t{});
    case DataType::kUInt16: return body(std::uint16_t{});
    case DataType::kUInt32: return body(std::uint32_t{});
    case DataType::kUInt64: break;
  }
  // clang-format on
  return body(std::uint64_t{});
}

/// Calls `body` with the step that `op` repeats, as a constant. The step of `avg` is a sum.
template <typename Body>
auto with_step(Op op, Body body) {
  if (op == Op::kProd) return body(std::integral_constant<Op, Op::kProd>{});
  if (op == Op::kMin) return body(std::integral_constant<Op, Op::kMin>{});
  if (op == Op::kMax) return body(std::integral_constant<Op, Op::kMax>{});
  return body(std::integral_constant<Op, Op::kSum>{});
}

/// Reads a value from any address.
template <typename T>
COLLBENCH_INLINE T load(const std::byte* address) {
  T value;
  memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
COLLBENCH_INLINE void store(std::byte* address, T value) {
  memcpy(address, &value, sizeof value);
}

/// The element as a built-in number.
template <typename T>
COLLBENCH_INLINE auto widen(T element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return element;
  } else {
    return element.to_float();
  }
}

template <typename T, typename Number>
COLLBENCH_INLINE T narrow(Number number) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(number);
  } else {
    return T::from_float(number);
  }
}

/// One step of a reduction. Floats round to their own type and integers wrap.
template <Op kStep, typename T>
COLLBENCH_INLINE T combine(T a, T b) {
  if constexpr (kStep == Op::kMin) {
    return narrow<T>(widen(b) < widen(a) ? widen(b) : widen(a));
  } else if constexpr (kStep == Op::kMax) {
    return narrow<T>(widen(b) > widen(a) ? widen(b) : widen(a));
  } else if constexpr (std::is_integral_v<T>) {
    using Wrapping = std::common_type_t<std::make_unsigned_t<T>, unsigned>;
    const Wrapping x = static_cast<std::make_unsigned_t<T>>(a);
    const Wrapping y = static_cast<std::make_unsigned_t<T>>(b);
    return static_cast<T>(kStep == Op::kProd ? x * y : x + y);
  } else {
    return narrow<T>(kStep == Op::kProd ? widen(a) * widen(b) : widen(a) + widen(b));
  }
}

/// Sums and products wrap alike whatever the sign, so signed integers share the unsigned code.
template <typename T, Op kStep>
using CombinedAs =
    typename std::conditional_t<std::is_integral_v<T> && (kStep == Op::kSum || kStep == Op::kProd),
                                std::make_unsigned<T>, std::type_identity<T>>::type;

/// Turns a sum into an average. Integers truncate toward zero.
template <typename T>
COLLBENCH_INLINE T divided(T sum, int members) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    return sum / static_cast<T>(members);
  } else if constexpr (std::is_integral_v<T>) {
    // Exact for 32 bits, and unlike integer division it vectorises.
    return static_cast<T>(static_cast<double>(sum) / members);
  } else {
    return narrow<T>(widen(sum) / static_cast<decltype(widen(sum))>(members));
  }
}

}  // namespace collbench
