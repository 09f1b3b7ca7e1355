#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace collbench {

enum class Timing : std::uint8_t { kPipelined, kIsolated };

std::string_view name_of(Timing timing);
Timing parse_timing(std::string_view word);

constexpr std::uint64_t kMostCalls = 10'000'000;

/// How every case of a run is measured.
struct Settings {
  Timing timing = Timing::kPipelined;
  std::optional<std::uint64_t> iters = {};
  std::optional<std::uint64_t> warmup = {};
  /// Where no number of calls is given, a case ends after this long however few its samples.
  std::chrono::nanoseconds patience = std::chrono::nanoseconds::max();
  bool check = true;
  bool dump = false;
  std::optional<std::uint64_t> seed = {};
  std::chrono::nanoseconds timeout = std::chrono::seconds(60);
};

}  // namespace collbench
