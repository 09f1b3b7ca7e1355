#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "base/names.h"

namespace collbench {

enum class DataType : std::uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBFloat16,
  kFloat8E4M3,
  kFloat8E5M2,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
};

/// How a type lays out its bits.
struct Format {
  int bits = 0;
  bool is_signed = true;
  int mantissa = 0;      ///< Stored bits, so without the leading 1. Zero for integers.
  int max_exponent = 0;  ///< The largest exponent field at which every mantissa is finite.

  bool is_float() const { return mantissa > 0; }
  int exponent_bits() const { return bits - 1 - mantissa; }
  int bias() const { return (1 << (exponent_bits() - 1)) - 1; }
  /// Bits of an integer that are not its sign.
  int value_bits() const { return bits - (is_signed ? 1 : 0); }
  std::uint64_t top_bit() const { return std::uint64_t{1} << (bits - 1); }
};

const Format& format_of(DataType dtype);
inline std::size_t size_of(DataType dtype) { return format_of(dtype).bits / 8; }

template <>
inline constexpr NameTable kNamesOf<DataType> = {
    "dtype",
    {{"float32", "float fp32 f32 single"},
     {"float64", "double fp64 f64"},
     {"float16", "half fp16 f16"},
     {"bfloat16", "bf16 bfloat"},
     {"float8_e4m3", "f8e4m3 fp8e4m3 e4m3 float8e4m3fn f8e4m3fn"},
     {"float8_e5m2", "f8e5m2 fp8e5m2 e5m2"},
     {"int8", "i8 s8 char"},
     {"int16", "i16 s16 short"},
     {"int32", "i32 s32 int"},
     {"int64", "i64 s64 long"},
     {"uint8", "u8 byte"},
     {"uint16", "u16"},
     {"uint32", "u32 uint"},
     {"uint64", "u64"}}};

/// The bits of the element of `size` bytes at any address.
inline std::uint64_t element_at(const std::byte* address, std::size_t size) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, size);
  return bits;
}

/// The element nearest to `value`, in the low bits. An integer type must be able to hold it.
std::uint64_t encode(DataType dtype, double value);
double decode(DataType dtype, std::uint64_t bits);

/// An element in decimal, with enough digits to tell it from its neighbours.
std::string element_text(DataType dtype, std::uint64_t bits);

}  // namespace collbench
