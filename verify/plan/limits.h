#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "verify/plan/case.h"

namespace collbench {

/// "1M:1G=VALUE", "8=VALUE" or "VALUE".
struct ForSizes {
  /// Throws a UsageError that starts with `option`. `value` points into `text`.
  ForSizes(std::string_view text, std::string_view option);

  std::optional<std::pair<std::uint64_t, std::uint64_t>> sizes;
  std::string_view value;
};

struct Limit {
  enum class Kind : std::uint8_t { kMinBusbw, kMaxLatency };

  Kind kind;
  /// With none, each series' largest size for bandwidth and its smallest for latency.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> sizes;
  double value;  ///< In GB/s or microseconds.
  std::string text;
  std::string stage = {};  ///< Of a health check, if the limit is for that one alone.
};

/// Throws UsageError.
Limit parse_limit(Limit::Kind kind, std::string_view text);

/// Sets the cases' terms, unless they are stricter. Throws a UsageError if it matches no case.
void apply_limit(const Limit& limit, std::span<Case> cases);

}  // namespace collbench
