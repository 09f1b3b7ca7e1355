#include "kernels/host/whole_block.h"

#include <array>
#include <cstring>

#include "kernels/host/render.h"

namespace collbench {
namespace {

/// One core keeps more of memory's bandwidth busy with several streams than with one.
constexpr std::uint32_t kStreams = 4;
constexpr std::uint32_t kStreamBytes = Echo::kBlockBytes / kStreams;
/// What each stream moves in its turn.
constexpr std::uint32_t kTurnBytes = 256;

/// The bytes that a block repeats, followed by their start again, so that no turn has to wrap.
class Period {
 public:
  Period(const Pattern& pattern, std::uint64_t block, Isa isa) : step_(pattern.echo.step) {
    render(pattern, Echo::period_of(block), std::span(bytes_).first(Echo::kPeriodBytes), isa);
    std::memcpy(&bytes_[Echo::kPeriodBytes], bytes_.data(), kTurnBytes);
  }

  /// What belongs at this byte of the block.
  COLLBENCH_INLINE const std::byte* at(std::uint32_t byte) const {
    return bytes_.data() + (byte + byte / Echo::kPeriodBytes * step_) % Echo::kPeriodBytes;
  }

 private:
  std::uint32_t step_;
  alignas(kCacheLineBytes) std::array<std::byte, Echo::kPeriodBytes + kTurnBytes> bytes_;
};

using WordVector = std::uint64_t __attribute__((vector_size(32)));

/// Of a turn at this byte of a block. Near its end, a stream looks to its place in the next block.
COLLBENCH_INLINE void prefetch_ahead(const std::byte* place, std::uint32_t byte) {
  const bool is_ending = byte % kStreamBytes + kPrefetchBytes >= kStreamBytes;
  const std::byte* const ahead =
      place + kPrefetchBytes + (is_ending ? Echo::kBlockBytes - kStreamBytes : 0);
  for (std::uint32_t line = 0; line < kTurnBytes; line += kCacheLineBytes) prefetch(ahead + line);
}

/// Nearly all of a checked run's own time is spent here, so it has no tolerance and no early exit.
struct BlockIsEqual {
  COLLBENCH_INLINE static bool run(const std::byte* data, const Period* expected) {
    WordVector differences = {};
    for (std::uint32_t start = 0; start < kStreamBytes; start += kTurnBytes) {
      for (std::uint32_t byte = start; byte < Echo::kBlockBytes; byte += kStreamBytes) {
        prefetch_ahead(data + byte, start);
        const std::byte* const period = expected->at(byte);
        WordVector turn = {};
        for (std::uint32_t at = 0; at < kTurnBytes; at += sizeof(WordVector)) {
          WordVector found;
          WordVector wanted;
          std::memcpy(&found, data + byte + at, sizeof found);
          std::memcpy(&wanted, period + at, sizeof wanted);
          turn |= found ^ wanted;
        }
        differences |= turn;
      }
    }
    return (differences[0] | differences[1] | differences[2] | differences[3]) == 0;
  }
};

/// Goes through the first `turns` of the block, and returns how many came before one with an
/// excess.
template <bool kChecks, bool kFills>
struct TakeTurns {
  COLLBENCH_INLINE static std::uint32_t run(std::byte* data, const Period* expected,
                                            Tolerance tolerance, const Period* next,
                                            std::uint32_t turns) {
    for (std::uint32_t turn = 0; turn < turns; ++turn) {
      const std::uint32_t byte = turn % kStreams * kStreamBytes + turn / kStreams * kTurnBytes;
      std::byte* const place = data + byte;
      prefetch_ahead(place, byte);
      if constexpr (kChecks) {
        if (has_excess(place, expected->at(byte), tolerance)) return turn;
      }
      if constexpr (kFills) copy(place, next->at(byte));
    }
    return turns;
  }

  /// Tolerance::excess, over a turn.
  COLLBENCH_INLINE static bool has_excess(const std::byte* actual, const std::byte* expected,
                                          Tolerance tolerance) {
    WordVector excess = {};
    for (std::uint32_t at = 0; at < kTurnBytes; at += sizeof(WordVector)) {
      WordVector found;
      WordVector wanted;
      std::memcpy(&found, actual + at, sizeof found);
      std::memcpy(&wanted, expected + at, sizeof wanted);
      excess |= (found - wanted + tolerance.steps) | (wanted - found + tolerance.steps);
    }
    return ((excess[0] | excess[1] | excess[2] | excess[3]) & tolerance.beyond) != 0;
  }

  COLLBENCH_INLINE static void copy(std::byte* to, const std::byte* from) {
    for (std::uint32_t at = 0; at < kTurnBytes; at += sizeof(WordVector)) {
      WordVector words;
      std::memcpy(&words, from + at, sizeof words);
      std::memcpy(to + at, &words, sizeof words);
    }
  }
};

constexpr std::uint32_t kTurns = Echo::kBlockBytes / kTurnBytes;

void fill_turns(std::byte* data, const Period& period, std::uint32_t turns, Isa isa) {
  run_on<TakeTurns<false, true>>(isa, data, nullptr, Tolerance{}, &period, turns);
}

}  // namespace

void fill_block(std::byte* data, std::uint64_t block, const Pattern& pattern, Isa isa) {
  fill_turns(data, Period(pattern, block, isa), kTurns, isa);
}

bool check_block(std::byte* data, std::uint64_t block, const Pattern& pattern, const Pattern* next,
                 Isa isa) {
  const Period expected(pattern, block, isa);
  if (next == nullptr && pattern.tolerance.steps == 0)
    return run_on<BlockIsEqual>(isa, data, &expected);
  if (next == nullptr)
    return run_on<TakeTurns<true, false>>(isa, data, &expected, pattern.tolerance, nullptr,
                                          kTurns) == kTurns;
  const Period refill(*next, block, isa);
  const std::uint32_t done =
      run_on<TakeTurns<true, true>>(isa, data, &expected, pattern.tolerance, &refill, kTurns);
  if (done < kTurns) fill_turns(data, expected, done, isa);
  return done == kTurns;
}

}  // namespace collbench
