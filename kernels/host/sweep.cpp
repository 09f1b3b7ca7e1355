#include "kernels/host/sweep.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/elements/arithmetic.h"

namespace collbench {
namespace {

/// Small enough that a tile is still in the first cache when it is refilled.
constexpr std::uint64_t kTileBytes = 2048;
constexpr std::uint64_t kLineBytes = 64;
/// Hardware prefetchers stop at the end of a page and while a tile is refilled.
constexpr std::uint64_t kPrefetchBytes = 4096;

struct WriteWords {
  template <typename Concrete, typename Word>
  COLLBENCH_INLINE static void run(Concrete formula, Word flip, WordIndex<Word> at, std::byte* data,
                                   std::size_t words) {
    for (std::size_t i = 0; i < words; ++i, ++at.low) {
      store<Word>(data + i * sizeof(Word), formula(at) ^ flip);
    }
  }
};

template <bool kExact>
struct WordsMatch {
  template <typename Concrete, typename Word>
  COLLBENCH_INLINE static bool run(Concrete formula, Word flip, Tolerance tolerance,
                                   WordIndex<Word> at, const std::byte* data, std::size_t words) {
    Word wrong = 0;
    for (std::size_t i = 0; i < words; ++i, ++at.low) {
      const auto actual = load<Word>(data + i * sizeof(Word));
      const Word expected = formula(at) ^ flip;
      wrong |= kExact ? actual ^ expected : tolerance.excess(actual, expected);
    }
    return wrong == 0;
  }
};

/// A piece of a region: whole words that share the high half of their index, or part of one word.
struct Tile {
  std::uint64_t offset;  ///< Bytes from the region's start.
  std::uint64_t bytes;
};

std::uint64_t word_bytes(const Pattern& pattern) { return pattern.element_bytes == 8 ? 8 : 4; }
std::uint64_t start_of(const Region& region) { return region.first * region.pattern.element_bytes; }

Tile tile_at(const Region& region, std::uint64_t offset) {
  const std::uint64_t word = word_bytes(region.pattern);
  const std::uint64_t at = start_of(region) + offset;
  const std::uint64_t left = region.count * region.pattern.element_bytes - offset;
  if (at % 4 != 0 || left < word) return {offset, std::min(left, 4 - at % 4)};
  constexpr std::uint64_t kHalfIndexBytes = std::uint64_t{4} << 32;
  // Tiles end on cache lines where they can, so that vectors do not straddle two.
  const auto skew = reinterpret_cast<std::uintptr_t>(region.data + offset) % kLineBytes & ~3ULL;
  const std::uint64_t most = skew != 0 && left > kTileBytes ? kLineBytes - skew : kTileBytes;
  return {offset,
          std::min<std::uint64_t>({most, left & ~3ULL, kHalfIndexBytes - at % kHalfIndexBytes})};
}

template <typename Body>
void for_each_tile(const Region& region, Body body) {
  const std::uint64_t bytes = region.count * region.pattern.element_bytes;
  for (std::uint64_t offset = 0; offset < bytes;) {
    const Tile tile = tile_at(region, offset);
    const std::uint64_t ahead = offset + kPrefetchBytes;
    for (std::uint64_t line = ahead; line < std::min(ahead + tile.bytes, bytes);
         line += kLineBytes) {
      __builtin_prefetch(region.data + line, 0, 2);
    }
    body(tile);
    offset += tile.bytes;
  }
}

/// Writes what a tile should hold to `out`.
void render(const Region& region, Tile tile, std::byte* out, Isa isa) {
  with_formula(region.pattern.formula, [&]<typename Concrete>(const Concrete& formula) {
    using Word = typename Concrete::Word;
    const std::uint64_t at = start_of(region) + tile.offset;
    const auto index = WordIndex<Word>::of(at / sizeof(Word));
    const auto flip = static_cast<Word>(region.pattern.flip);
    if (tile.bytes >= sizeof(Word)) {
      run_on<WriteWords>(isa, formula, flip, index, out, tile.bytes / sizeof(Word));
    } else {
      const Word part = (formula(index) ^ flip) >> (8 * (at % sizeof(Word)));
      std::memcpy(out, &part, tile.bytes);
    }
  });
}

/// The fast test. It says no to part of a word, which is left to `compare`.
bool surely_matches(const Region& region, Tile tile, Isa isa) {
  const Pattern& pattern = region.pattern;
  return with_formula(pattern.formula, [&]<typename Concrete>(const Concrete& formula) {
    using Word = typename Concrete::Word;
    const auto run = [&]<bool kExact>() {
      return run_on<WordsMatch<kExact>>(
          isa, formula, static_cast<Word>(pattern.flip), pattern.tolerance,
          WordIndex<Word>::of((start_of(region) + tile.offset) / sizeof(Word)),
          region.data + tile.offset, tile.bytes / sizeof(Word));
    };
    if (tile.bytes < sizeof(Word)) return false;
    return pattern.tolerance.steps == 0 ? run.template operator()<true>()
                                        : run.template operator()<false>();
  });
}

void compare(const Region& region, Tile tile, Isa isa, Mismatch& mismatch) {
  std::array<std::byte, kTileBytes> rendered;
  render(region, tile, rendered.data(), isa);
  const std::size_t size = region.pattern.element_bytes;
  for (std::size_t at = 0; at < tile.bytes; at += size) {
    std::uint64_t actual = 0;
    std::uint64_t expected = 0;
    std::memcpy(&actual, region.data + tile.offset + at, size);
    std::memcpy(&expected, rendered.data() + at, size);
    if (region.pattern.accepts(actual, expected)) continue;
    mismatch.last = (tile.offset + at) / size;
    if (mismatch.wrong++ == 0) mismatch.first = mismatch.last;
  }
}

}  // namespace

void host_fill(const Region& region, Isa isa) {
  for_each_tile(region, [&](Tile tile) { render(region, tile, region.data + tile.offset, isa); });
}

Mismatch host_check(const Region& region, const Region* next, Isa isa) {
  // Tiles follow the words of the pattern, so two patterns share them only if their words line up.
  const bool in_step = next != nullptr && next->first == region.first;
  Mismatch mismatch;
  for_each_tile(region, [&](Tile tile) {
    if (!surely_matches(region, tile, isa)) compare(region, tile, isa, mismatch);
    if (in_step && mismatch.wrong == 0) render(*next, tile, next->data + tile.offset, isa);
  });
  if (next != nullptr && !in_step && mismatch.wrong == 0) host_fill(*next, isa);
  return mismatch;
}

}  // namespace collbench
