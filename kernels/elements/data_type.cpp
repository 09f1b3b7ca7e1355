#include "kernels/elements/data_type.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/names.h"
#include "kernels/elements/arithmetic.h"

namespace collbench {
namespace {

static_assert(std::endian::native == std::endian::little,
              "an element is the low bytes of a wider word throughout");

constexpr auto kDataTypeNames = std::to_array<Spelling>({
    {"float32", "float fp32 f32 single"},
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
    {"uint64", "u64"},
});

constexpr auto kFormats = std::to_array<Format>({
    {32, true, 23, 254},
    {64, true, 52, 2046},
    {16, true, 10, 30},
    {16, true, 7, 254},
    {8, true, 3, 14},
    {8, true, 2, 30},
    {8, true},
    {16, true},
    {32, true},
    {64, true},
    {8, false},
    {16, false},
    {32, false},
    {64, false},
});

template <typename T>
auto number_in(std::uint64_t bits) {
  return widen(load<T>(reinterpret_cast<const std::byte*>(&bits)));
}

}  // namespace

const Format& format_of(DataType dtype) { return kFormats.at(static_cast<std::size_t>(dtype)); }
std::string_view name_of(DataType dtype) { return name_in(kDataTypeNames, dtype); }
std::vector<DataType> all_data_types() { return all_in<DataType>(kDataTypeNames); }

DataType parse_data_type(std::string_view word) {
  return parse_name<DataType>(kDataTypeNames, word, "dtype");
}

std::uint64_t encode(DataType dtype, double value) {
  return with_type(dtype, [&]<typename T>(T) {
    const T element = narrow<T>(static_cast<decltype(widen(T{}))>(value));
    std::uint64_t bits = 0;
    std::memcpy(&bits, &element, sizeof element);
    return bits;
  });
}

double decode(DataType dtype, std::uint64_t bits) {
  return with_type(dtype, [&]<typename T>(T) { return static_cast<double>(number_in<T>(bits)); });
}

std::string element_text(DataType dtype, std::uint64_t bits) {
  return with_type(dtype, [&]<typename T>(T) { return fmt::format("{}", +number_in<T>(bits)); });
}

}  // namespace collbench
