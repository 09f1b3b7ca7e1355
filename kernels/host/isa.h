#pragma once

#include <cstdint>
#include <vector>

#include "base/names.h"

namespace collbench {

/// The instruction sets that the host kernels are compiled for.
enum class Isa : std::uint8_t { kBaseline, kAvx2, kAvx512 };

/// Those that this CPU can run, best last.
std::vector<Isa> supported_isas();
Isa best_isa();
template <>
inline constexpr NameTable kNamesOf<Isa> = {"instruction set",
                                            {{"baseline"}, {"avx2"}, {"avx512"}}};

constexpr std::uint32_t kCacheLineBytes = 64;
/// Hardware prefetchers stop at the end of a page, so loops over memory ask this far ahead.
constexpr std::uint32_t kPrefetchBytes = 4096;

/// Into the second cache. The address need not be valid.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

#if defined(__x86_64__)
#define COLLBENCH_TARGET(features) gnu::target(features)
#else
#define COLLBENCH_TARGET(features)
#endif

template <typename Loop, typename... Args>
[[COLLBENCH_TARGET("avx2,bmi2"), gnu::flatten]] auto run_avx2(Args... args) {
  return Loop::run(args...);
}

template <typename Loop, typename... Args>
[[COLLBENCH_TARGET("avx512f,avx512bw,avx512dq,avx512vl,bmi2"), gnu::flatten]] auto run_avx512(
    Args... args) {
  return Loop::run(args...);
}

/// Runs `Loop::run`, which must be COLLBENCH_INLINE, as compiled for `isa`. The arguments are
/// copies, so the compiler knows that the loop's stores do not change them.
template <typename Loop, typename... Args>
auto run_on(Isa isa, Args... args) {
  if (isa == Isa::kAvx512) return run_avx512<Loop>(args...);
  if (isa == Isa::kAvx2) return run_avx2<Loop>(args...);
  return Loop::run(args...);
}

}  // namespace collbench
