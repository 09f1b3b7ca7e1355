#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "base/names.h"

namespace collbench {

enum class Timing : std::uint8_t { kPipelined, kIsolated };

template <>
inline constexpr NameTable kNamesOf<Timing> = {"--timing", {{"pipelined"}, {"isolated"}}};

/// Whose time a sample has.
enum class Combining : std::uint8_t { kSlowest, kMean, kFastest, kFirst };

template <>
inline constexpr NameTable kNamesOf<Combining> = {
    "--combine", {{"slowest", "max"}, {"mean", "avg"}, {"fastest", "min"}, {"first"}}};

constexpr std::uint64_t kMostCalls = 10'000'000;

/// How every case of a run is measured.
struct Settings {
  Timing timing = Timing::kPipelined;
  std::optional<std::uint64_t> iters = {};
  std::optional<std::uint64_t> warmup = {};
  /// Where no number of calls is given, a case ends after this long however few its samples.
  Duration patience = Duration::max();
  bool uses_host_clock = false;
  Combining combining = Combining::kSlowest;
  /// The most calls in a pipelined sample, and the bytes that their inputs may have on a GPU.
  std::uint64_t batch_calls = 20;
  std::optional<std::uint64_t> gpu_batch_bytes = {};
  bool skips_what_does_not_fit = false;
  bool check = true;
  bool dump = false;
  std::optional<std::uint64_t> seed = {};
  Duration timeout = std::chrono::seconds(60);
  /// Takes the place of `timeout` while a library starts or connects.
  Duration init_timeout = std::chrono::minutes(5);
};

}  // namespace collbench
