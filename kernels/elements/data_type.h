#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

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

std::string_view name_of(DataType dtype);
DataType parse_data_type(std::string_view word);
std::vector<DataType> all_data_types();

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
