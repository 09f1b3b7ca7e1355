#include "base/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

struct Quantity {
  double number = 0;
  std::string unit;  ///< In lower case.
};

std::optional<Quantity> read_quantity(std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  Quantity quantity{.unit = std::string(trim(text.substr(digits.size())))};
  const char* const end = digits.data() + digits.size();
  const auto read = std::from_chars(digits.data(), end, quantity.number, std::chars_format::fixed);
  if (read.ec != std::errc{} || read.ptr != end) return std::nullopt;
  for (char& c : quantity.unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return quantity;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return {};
  return std::ldexp(1.0, 10 * (static_cast<int>(power) + 1));
}

struct SizeStep {
  std::uint64_t factor = 2;
  std::uint64_t addend = 0;
};

SizeStep parse_stride(std::string_view text, std::string_view option) {
  if (text.starts_with('x') || text.starts_with('X') || text.starts_with('*'))
    return {parse_whole(text.substr(1), fmt::format("{}: the factor", option), 2, 1 << 16)};
  const SizeStep step{1, text.starts_with('+') ? parse_size(text.substr(1), option) : 0};
  if (step.addend == 0)
    throw UsageError("{}: cannot read the step {}; write x4 or +1M", option, quote(text));
  return step;
}

void add_range(std::string_view text, std::string_view option, std::vector<std::uint64_t>& sizes) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() > 3)
    throw UsageError("{}: cannot read {}; write 8:1G, 8:1G:x4 or 1M:8M:+1M", option, quote(text));
  const std::uint64_t first = parse_size(parts[0], option);
  const std::uint64_t last = parts.size() > 1 ? parse_size(parts[1], option) : first;
  const SizeStep step = parts.size() > 2 ? parse_stride(parts[2], option) : SizeStep{};
  if (last < first) throw UsageError("{}: the range {} ends before it starts", option, quote(text));
  for (std::uint64_t size = first; size <= last;
       size = std::max<std::uint64_t>(size * step.factor + step.addend, 1)) {
    if (sizes.size() == kMostCases) throw UsageError("{}: more than {} values", option, kMostCases);
    sizes.push_back(size);
  }
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view option) {
  const std::optional<Quantity> quantity = read_quantity(text);
  const std::optional<double> scale = quantity ? bytes_in(quantity->unit) : std::nullopt;
  if (!scale || (*scale == 1 && quantity->number != std::floor(quantity->number))) {
    throw UsageError("{}: cannot read {}; write a size such as 4097, 64K or 1.5M", option,
                     quote(text));
  }
  if (quantity->number * *scale > static_cast<double>(kLargestSize))
    throw UsageError("{}: {} is over the limit of 16T", option, quote(text));
  return static_cast<std::uint64_t>(quantity->number * *scale);
}

std::vector<std::uint64_t> parse_sizes(std::string_view text, std::string_view option) {
  std::vector<std::uint64_t> sizes;
  for (const std::string_view range : split(text, ',')) add_range(range, option, sizes);
  return sizes;
}

Duration parse_duration(std::string_view text, std::string_view option) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"", 1e9},
                                                                              {"ns", 1},
                                                                              {"us", 1e3},
                                                                              {"ms", 1e6},
                                                                              {"s", 1e9},
                                                                              {"m", 60e9},
                                                                              {"min", 60e9},
                                                                              {"h", 3600e9},
                                                                              {"d", 86400e9}});
  constexpr double kYear = 365 * 86400e9;
  if (const std::optional<Quantity> quantity = read_quantity(text)) {
    for (const auto& [unit, scale] : kUnits) {
      const double nanoseconds = quantity->number * scale;
      if (unit == quantity->unit && nanoseconds >= 1 && nanoseconds <= kYear)
        return Duration(std::llround(nanoseconds));
    }
  }
  throw UsageError("{} must be a time such as 250ms, 30s or 5m, above 0 and within a year, not {}",
                   option, quote(text));
}

double parse_bandwidth(std::string_view text, std::string_view option) {
  constexpr auto kUnits =
      std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                          {"KB/s", 1e-6},
                                                          {"kB/s", 1e-6},
                                                          {"MB/s", 1e-3},
                                                          {"GB/s", 1},
                                                          {"TB/s", 1e3},
                                                          {"GiB/s", 1.073741824},
                                                          {"Mb/s", 1e-3 / 8},
                                                          {"Gb/s", 0.125},
                                                          {"Mbps", 1e-3 / 8},
                                                          {"Gbps", 0.125}});
  if (const std::optional<Quantity> quantity = read_quantity(text);
      quantity && quantity->number > 0) {
    // Only its case tells bytes from bits.
    const std::string_view written = trim(text).substr(trim(text).size() - quantity->unit.size());
    for (const auto& [unit, scale] : kUnits) {
      if (unit == written) return quantity->number * scale;
    }
  }
  throw UsageError("{}: cannot read {}; write a rate above 0 such as 40GB/s, 900MB/s or 400Gb/s",
                   option, quote(text));
}

double parse_percent(std::string_view text, std::string_view option) {
  const std::optional<Quantity> quantity = read_quantity(text);
  if (quantity && quantity->number > 0) {
    if (quantity->unit == "%") return quantity->number / 100;
    if (quantity->unit.empty() && quantity->number < 1) return quantity->number;
  }
  throw UsageError("{} must be a percentage above 0, such as 10%, not {}", option, quote(text));
}

double parse_share(std::string_view text, std::string_view option) {
  const std::optional<Quantity> quantity = read_quantity(text);
  if (!quantity || !quantity->unit.empty() || quantity->number > 1)
    throw UsageError("{} must be a number from 0 to 1, not {}", option, quote(text));
  return quantity->number;
}

}  // namespace collbench
