#include "verify/check/slots.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace collbench {
namespace {

/// Regions are built this many at a time, as thousands of members times a batch would be large.
constexpr std::size_t kRegionsAtOnce = 256;

}  // namespace

Slots::Slots(Device& device, std::byte* memory, const Call& call, SlotLayout layout,
             GroupValues values, int position)
    : device_(device),
      memory_(memory),
      dtype_(call.dtype),
      element_bytes_(size_of(call.dtype)),
      layout_(std::move(layout)),
      values_(values),
      position_(position) {}

Region Slots::before(int slot, const Segment& segment, std::uint64_t round) const {
  std::byte* const data = address(slot, segment.place.offset);
  const auto [start, count] = segment.place;
  if (segment.before == Segment::Before::kGuard) {
    return {data, count, start, values_.guard(position_, round)};
  }
  if (segment.before == Segment::Before::kInput) {
    return {data, count, start - layout_.input.offset, values_.input(position_, round)};
  }
  Region region = after(slot, segment, round);
  region.pattern = region.pattern.poisoned();
  return region;
}

Region Slots::after(int slot, const Segment& segment, std::uint64_t round) const {
  if (segment.after != Segment::After::kFlow) return before(slot, segment, round);
  return {address(slot, segment.place.offset), segment.place.count, layout_.source_index(segment),
          values_.expected(segment.flow, round)};
}

void Slots::fill(Batch batch) { fill(batch, 0); }

void Slots::fill(Batch batch, int from_slot) {
  std::vector<Region> regions;
  for (int slot = from_slot; slot < batch.calls; ++slot) {
    for (const Segment& segment : layout_.segments) {
      regions.push_back(before(slot, segment, batch.first + slot));
      if (regions.size() < kRegionsAtOnce) continue;
      device_.fill(regions);
      regions.clear();
    }
  }
  device_.fill(regions);
}

void Slots::check(Batch done, Batch next, const OnFault& on_fault) {
  const int refilled = std::min(done.calls, next.calls);
  check(done, {}, refilled, done.calls, on_fault);
  check(done, next, 0, refilled, on_fault);
  fill(next, refilled);
}

void Slots::check(Batch done, Batch next, int from_slot, int to_slot, const OnFault& on_fault) {
  std::vector<std::pair<int, const Segment*>> places;
  std::vector<Region> regions;
  std::vector<Region> refills;
  const auto flush = [&] {
    const std::vector<Mismatch> found = device_.check_and_fill(regions, refills);
    bool clean = true;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].wrong == 0) continue;
      clean = false;
      on_fault({done.first + places[i].first, *places[i].second, regions[i], found[i]});
    }
    if (!clean) device_.fill(refills);
    places.clear();
    regions.clear();
    refills.clear();
  };
  for (int slot = from_slot; slot < to_slot; ++slot) {
    for (const Segment& segment : layout_.segments) {
      if (segment.after == Segment::After::kAnything) {
        if (next.calls > 0) device_.fill(std::array{before(slot, segment, next.first + slot)});
        continue;
      }
      places.emplace_back(slot, &segment);
      regions.push_back(after(slot, segment, done.first + slot));
      if (next.calls > 0) refills.push_back(before(slot, segment, next.first + slot));
      if (regions.size() == kRegionsAtOnce) flush();
    }
  }
  flush();
}

std::vector<std::string> Slots::read(int slot, Block block) {
  std::vector<std::byte> bytes(block.count * element_bytes_);
  device_.read(bytes, address(slot, block.offset));
  std::vector<std::string> elements;
  for (std::size_t at = 0; at < bytes.size(); at += element_bytes_) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], element_bytes_);
    elements.push_back(element_text(dtype_, bits));
  }
  return elements;
}

}  // namespace collbench
