#include "verify/check/slots.h"

#include <algorithm>
#include <cstring>

namespace collbench {
namespace {

/// Regions are built this many at a time, as thousands of members times a batch would be large.
constexpr std::size_t kRegionsAtOnce = 256;

}  // namespace

Slots::Slots(Device& device, std::byte* memory, const SlotPlan& plan, GroupValues values,
             int position)
    : device_(device),
      memory_(memory),
      dtype_(plan.dtype),
      element_bytes_(size_of(plan.dtype)),
      layout_(plan),
      values_(values),
      position_(position) {}

Region Slots::before(int slot, const Segment& run, std::uint64_t round) const {
  const auto [start, count] = run.place;
  std::byte* const data = address(slot, start);
  if (run.before == Segment::Before::kGuard)
    return {data, count, start, values_.guard(position_, round)};
  if (run.before == Segment::Before::kInput)
    return {data, count, run.input_index, values_.input(position_, round)};
  return {data, count, run.source_index, values_.blank(run.source, run.member, round)};
}

Region Slots::after(int slot, const Segment& run, std::uint64_t round) const {
  if (run.after != Segment::After::kFlow) return before(slot, run, round);
  return {address(slot, run.place.offset), run.place.count, run.source_index,
          values_.expected(run.source, run.member, round)};
}

void Slots::fill(Batch batch) { fill(batch, 0); }

void Slots::fill(Batch batch, int from_slot) {
  std::vector<Region> regions;
  for (int slot = from_slot; slot < batch.calls; ++slot) {
    for (const Segment& segment : layout_.segments) {
      segment.for_each_run([&](const Segment& run) {
        regions.push_back(before(slot, run, batch.first + slot));
        if (regions.size() < kRegionsAtOnce) return;
        device_.fill(regions);
        regions.clear();
      });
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
  std::vector<std::pair<int, Segment>> runs;
  std::vector<Region> regions;
  std::vector<Region> refills;
  std::vector<Region> unchecked;
  const auto flush = [&] {
    const std::vector<Mismatch> found = device_.check_and_fill(regions, refills);
    bool clean = true;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].wrong == 0) continue;
      clean = false;
      const auto& [slot, run] = runs[i];
      on_fault(
          {done.first + slot, run, before(slot, run, done.first + slot), regions[i], found[i]});
    }
    if (!clean) device_.fill(refills);
    device_.fill(unchecked);
    runs.clear();
    for (auto* list : {&regions, &refills, &unchecked}) list->clear();
  };
  for (int slot = from_slot; slot < to_slot; ++slot) {
    for (const Segment& segment : layout_.segments) {
      const bool checked = segment.after == Segment::After::kUnchanged ||
                           (segment.after == Segment::After::kFlow && !values_.needs_reference());
      segment.for_each_run([&](const Segment& run) {
        if (next.calls > 0)
          (checked ? refills : unchecked).push_back(before(slot, run, next.first + slot));
        if (checked) runs.emplace_back(slot, run);
        if (checked) regions.push_back(after(slot, run, done.first + slot));
        if (regions.size() + unchecked.size() == kRegionsAtOnce) flush();
      });
    }
  }
  flush();
}

std::vector<std::string> Slots::read(int slot, Block block) {
  std::vector<std::byte> bytes(block.count * element_bytes_);
  device_.read(bytes, address(slot, block.offset));
  std::vector<std::string> elements;
  for (std::size_t at = 0; at < bytes.size(); at += element_bytes_) {
    elements.push_back(element_text(dtype_, element_at(&bytes[at], element_bytes_)));
  }
  return elements;
}

}  // namespace collbench
