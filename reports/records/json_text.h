#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

namespace collbench {

struct JsonRangeError : nlohmann::json::exception {
  explicit JsonRangeError(const std::string& number)
      : nlohmann::json::exception(0, (number + " is not a whole number in range").c_str()) {}
};

template <typename T, typename = void>
struct JsonConversion : nlohmann::adl_serializer<T> {};

/// The library's own conversion would wrap or cut a number that the integer cannot hold.
template <std::integral T>
requires(!std::same_as<T, bool>) struct JsonConversion<T, void> : nlohmann::adl_serializer<T> {
  static void from_json(const auto& json, T& target) {
    bool fits = true;
    if (json.is_number_float()) {
      const auto real = json.template get<double>();
      fits = real == std::floor(real) && std::abs(real) < 0x1p63 &&
             std::in_range<T>(static_cast<std::int64_t>(real));
    } else if (json.is_number_unsigned()) {
      fits = std::in_range<T>(json.template get_ref<const std::uint64_t&>());
    } else if (json.is_number_integer()) {
      fits = std::in_range<T>(json.template get_ref<const std::int64_t&>());
    }
    if (!fits) throw JsonRangeError(json.dump());
    nlohmann::adl_serializer<T>::from_json(json, target);
  }
};

using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, JsonConversion>;

/// On one line, unless it has an `indent`. Host names, settings and library messages need not be
/// UTF-8, so bytes that are not are replaced.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace collbench
