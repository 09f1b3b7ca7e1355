#include "kernels/host/sweep.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <span>

#include "kernels/elements/arithmetic.h"
#include "kernels/host/render.h"
#include "kernels/host/whole_block.h"

namespace collbench {
namespace {

using ByteView = std::span<const std::byte>;

/// Small enough that a tile is still in the first cache when it is refilled.
constexpr std::uint64_t kTileBytes = 1024;

struct WordsAreClose {
  COLLBENCH_INLINE static bool run(Tolerance tolerance, const std::byte* actual,
                                   const std::byte* expected, std::size_t bytes) {
    std::uint64_t excess = 0;
    for (std::size_t i = 0; i < bytes / 8; ++i) {
      excess |= tolerance.excess(load<std::uint64_t>(actual + 8 * i),
                                 load<std::uint64_t>(expected + 8 * i));
    }
    return excess == 0 && bytes % 8 == 0;
  }
};

/// The bytes that a region should hold. It keeps an echo's period while the block repeats it.
class ExpectedBytes {
 public:
  ExpectedBytes(const Region& region, Isa isa)
      : pattern_(region.pattern),
        start_(region.first * pattern_.element_bytes),
        size_(region.count * pattern_.element_bytes),
        isa_(isa) {}

  /// Some whole elements from `offset` on, of at most `most` bytes. They last until the next call.
  ByteView from(std::uint64_t offset, std::uint64_t most) {
    constexpr std::uint64_t kPeriod = Echo::kPeriodBytes;
    const std::uint64_t at = start_ + offset;
    const std::uint64_t source = pattern_.echo.source(at);
    const std::uint64_t length = std::min(most, kPeriod - std::max(at % kPeriod, source % kPeriod));
    if (source < begin_ || source + length > end_) {
      const std::uint64_t period = source - source % kPeriod;
      const std::uint64_t left = size_ - offset;
      load(left >= kPeriod ? period : source - source % 8,
           std::min(source + left, period + kPeriod));
    }
    return ByteView(rendered_).subspan(source - begin_, length);
  }

  void write(std::byte* region, std::uint64_t offset, std::uint64_t end) {
    while (offset < end) {
      const ByteView bytes = from(offset, end - offset);
      // g++ would turn a memcpy of known bound into a slow string instruction.
      std::memmove(region + offset, bytes.data(), bytes.size());
      offset += bytes.size();
    }
  }

 private:
  void load(std::uint64_t begin, std::uint64_t end) {
    begin_ = begin;
    end_ = (end + 7) / 8 * 8;
    render(pattern_, begin_, std::span(rendered_).first(end_ - begin_), isa_);
  }

  const Pattern& pattern_;
  std::uint64_t start_;
  std::uint64_t size_;
  Isa isa_;
  std::uint64_t begin_ = 0;  ///< Of `rendered_`, in the formula's own stream.
  std::uint64_t end_ = 0;
  alignas(kCacheLineBytes) std::array<std::byte, Echo::kPeriodBytes> rendered_;
};

/// Offers `whole` each whole block of the echo, and gives `tile` all that it does not take.
template <typename Whole, typename Tile>
void walk(const Region& region, Whole whole, Tile tile) {
  const std::uint64_t start = region.first * region.pattern.element_bytes;
  const std::uint64_t bytes = region.count * region.pattern.element_bytes;
  for (std::uint64_t offset = 0, end = 0; offset < bytes; offset = end) {
    const std::uint64_t block = (start + offset) / Echo::kBlockBytes;
    end = std::min(bytes, (block + 1) * Echo::kBlockBytes - start);
    if (block > 0 && end - offset == Echo::kBlockBytes && whole(region.data + offset, block))
      continue;
    for (; offset < end; offset += kTileBytes) {
      const std::uint64_t ahead = offset + kPrefetchBytes;
      for (std::uint64_t line = ahead; line < std::min(ahead + kTileBytes, bytes);
           line += kCacheLineBytes)
        prefetch(region.data + line);
      tile(offset, std::min(offset + kTileBytes, end));
    }
  }
}

void compare(const Region& region, std::uint64_t offset, ByteView expected, Isa isa,
             Mismatch& mismatch) {
  const Pattern& pattern = region.pattern;
  const std::byte* const actual = region.data + offset;
  const std::size_t size = pattern.element_bytes;
  mismatch.examined += expected.size() / size;
  if (pattern.tolerance.steps == 0 ? std::memcmp(actual, expected.data(), expected.size()) == 0
                                   : run_on<WordsAreClose>(isa, pattern.tolerance, actual,
                                                           expected.data(), expected.size())) {
    return;
  }
  for (std::size_t at = 0; at < expected.size(); at += size) {
    if (pattern.accepts(element_at(actual + at, size), element_at(&expected[at], size))) continue;
    mismatch.last = (offset + at) / size;
    if (mismatch.wrong++ == 0) mismatch.first = mismatch.last;
  }
}

Region slice_of(const Region& region, std::uint64_t begin, std::uint64_t end) {
  return {region.data + begin * region.pattern.element_bytes, end - begin, region.first + begin,
          region.pattern};
}

}  // namespace

void host_fill(const Region& region, Isa isa) {
  ExpectedBytes contents(region, isa);
  walk(
      region,
      [&](std::byte* data, std::uint64_t block) {
        fill_block(data, block, region.pattern, isa);
        return true;
      },
      [&](auto offset, auto end) { contents.write(region.data, offset, end); });
}

Mismatch host_check(const Region& region, const Region* next, Isa isa) {
  ExpectedBytes contents(region, isa);
  ExpectedBytes refill(next != nullptr ? *next : region, isa);
  Mismatch mismatch;
  const auto refills = [&] { return next != nullptr && mismatch.wrong == 0; };
  const auto whole = [&](std::byte* data, std::uint64_t block) {
    if (refills() && next->first != region.first) return false;
    const bool is_right =
        check_block(data, block, region.pattern, refills() ? &next->pattern : nullptr, isa);
    if (is_right) mismatch.examined += Echo::kBlockBytes / region.pattern.element_bytes;
    return is_right;
  };
  walk(region, whole, [&](std::uint64_t offset, std::uint64_t end) {
    for (std::uint64_t at = offset; at < end;) {
      const ByteView expected = contents.from(at, end - at);
      compare(region, at, expected, isa, mismatch);
      at += expected.size();
    }
    if (refills()) refill.write(region.data, offset, end);
  });
  return mismatch;
}

Mismatch shared_check(const Region& region, const Region* next, int parts) {
  const auto start_of = [&](int part) { return region.count * part / parts; };
  const auto check = [&](int part) {
    const Region refill =
        slice_of(next != nullptr ? *next : region, start_of(part), start_of(part + 1));
    return host_check(slice_of(region, start_of(part), start_of(part + 1)),
                      next != nullptr ? &refill : nullptr);
  };
  // Where no thread can be made, a part is left for the caller's.
  std::vector<std::future<Mismatch>> others;
  for (int part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async | std::launch::deferred, check, part));

  Mismatch total = check(0);
  for (int part = 1; part < parts; ++part) {
    const Mismatch own = others[part - 1].get();
    const std::uint64_t start = start_of(part);
    // What follows the first wrong element must not have been refilled, so it is put back.
    if (total.wrong > 0 && next != nullptr)
      host_fill(slice_of(region, start, own.wrong > 0 ? start + own.first : start_of(part + 1)));
    total.examined += own.examined;
    if (own.wrong == 0) continue;
    total = {total.wrong + own.wrong, std::min(total.first, start + own.first), start + own.last,
             total.examined};
  }
  return total;
}

}  // namespace collbench
