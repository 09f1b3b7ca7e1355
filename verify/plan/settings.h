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
  bool check = true;
  bool dump = false;
  std::optional<std::uint64_t> seed = {};
  std::chrono::nanoseconds timeout = std::chrono::seconds(60);
};

}  // namespace collbench
