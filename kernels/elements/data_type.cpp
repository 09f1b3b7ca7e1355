#include "kernels/elements/data_type.h"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "kernels/elements/arithmetic.h"

namespace collbench {
namespace {

static_assert(std::endian::native == std::endian::little,
              "an element is the low bytes of a wider word throughout");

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
