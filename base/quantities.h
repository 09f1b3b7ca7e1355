#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace collbench {

constexpr std::uint64_t kMostCases = 100'000;
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 44;

// All of these throw a UsageError that starts with `option`.

/// "4097", "1.5M", "2 GiB". Every prefix is a power of 1,024.
std::uint64_t parse_size(std::string_view text, std::string_view option);

/// A comma-separated list of sizes and of ranges: "8:1G" doubles, "8:1G:x4", "1M:8M:+1M".
std::vector<std::uint64_t> parse_sizes(std::string_view text, std::string_view option);

/// "30s", "250ms", "20us", "5m", "8h". A bare number is in seconds.
Duration parse_duration(std::string_view text, std::string_view option);

/// "40GB/s", "400Gb/s", "900MB/s", in GB/s. Prefixes are powers of 1,000; a bare number is in GB/s.
double parse_bandwidth(std::string_view text, std::string_view option);

/// "10%" or "0.1", as a share above 0.
double parse_percent(std::string_view text, std::string_view option);

/// A plain decimal from 0 to 1.
double parse_share(std::string_view text, std::string_view option);

}  // namespace collbench
