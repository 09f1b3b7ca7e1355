#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/host/sweep.h"
#include "verify/check/error_sample.h"

namespace collbench {
namespace {

constexpr std::uint64_t kMostBytesSearched = std::uint64_t{256} << 20;
constexpr std::uint64_t kSearchChunk = std::uint64_t{1} << 16;

/// The first of `count` indices, counted from `shift`, at which the pattern holds `needle`.
std::optional<std::uint64_t> find(const Pattern& pattern, std::uint64_t shift, std::uint64_t count,
                                  std::span<const std::byte> needle) {
  const std::size_t size = pattern.element_bytes;
  std::vector<std::byte> bytes;
  for (std::uint64_t first = 0; first < count; first += kSearchChunk) {
    bytes.resize(std::min(kSearchChunk * size + needle.size(), (count - first) * size));
    host_fill({bytes.data(), bytes.size() / size, shift + first, pattern});
    for (std::size_t at = 0; at + needle.size() <= bytes.size(); at += size) {
      if (bytes[at] == needle[0] && std::memcmp(&bytes[at], needle.data(), needle.size()) == 0)
        return first + at / size;
    }
  }
  return std::nullopt;
}

}  // namespace

// The owner of misplaced data is not to blame for where it landed, so no source rank is named.
std::optional<Explanation> explain_by_search(const ErrorSample& sample) {
  const Segment& segment = sample.fault.segment;
  const GroupValues& values = sample.context.slots.values();
  if (sample.bits_each == 0) return {};
  const bool reduces = segment.source == Flow::Source::kReduction;
  const std::size_t size = sample.format.bits / 8;
  const std::uint64_t length = std::min(values.spec().elements, kMostBytesSearched / size);
  const std::uint64_t members = reduces || !values.members_differ() ? 1 : values.ranks().size();
  const std::uint64_t streams =
      std::min(members, kMostBytesSearched / size / std::max<std::uint64_t>(length, 1));
  const double places = static_cast<double>(streams * length) + 1;
  const auto needed =
      static_cast<std::size_t>(std::ceil((std::log2(places) + 10) / sample.bits_each));
  if (needed * size > sample.head.size()) return {};

  for (std::uint64_t turn = 0; turn < streams; ++turn) {
    const auto member = static_cast<int>((segment.member + turn) % values.ranks().size());
    const Pattern stream =
        reduces ? sample.fault.expected.pattern : values.input(member, sample.fault.call.draw);
    const std::size_t shift = sample.fault.call.shift;
    const auto index = find(stream, shift, length, std::span(sample.head).first(needed * size));
    if (!index) continue;
    const std::string owner = values.members_differ()
                                  ? fmt::format("rank {}'s input", values.ranks()[member])
                                  : "the input";
    // Further on, the values echo, and the index could be that of another copy.
    const bool is_certain = (shift + *index) * size < Echo::kBlockBytes;
    return Explanation{ErrorKind::kMisplaced,
                       fmt::format("start with what belongs at {} of {}",
                                   is_certain ? fmt::format("index {}", *index) : "another index",
                                   reduces ? "the result" : owner)};
  }
  return {};
}

}  // namespace collbench
