#include "verify/check/slots.h"

#include <fmt/format.h>

#include <stdexcept>

namespace collbench {
namespace {

constexpr std::size_t kRegionsAtOnce = 256;

}  // namespace

Slots::Slots(Device& device, std::byte* memory, SlotPlan plan, std::uint64_t key)
    : device_(device),
      plan_(plan),
      layout_(plan_),
      memory_(memory),
      element_bytes_(plan.element_bytes()),
      key_(key),
      values_(plan.operand.values, key) {}

Region Slots::before(const CallValues& call, const Segment& run) const {
  const auto [start, count] = run.place;
  std::byte* const data = address(call.slot, start);
  if (run.before == Segment::Before::kGuard)
    return {data, count, start, values_.guard(plan_.operand.position, call.draw)};
  if (run.before == Segment::Before::kBlank)
    return {data, count, run.source_index, values_.blank(run.source, run.member, call.draw)};
  return {data, count, run.input_index, values_.input(plan_.operand.position, call.draw)};
}

Region Slots::after(const CallValues& call, const Segment& run) const {
  std::byte* const data = address(call.slot, run.place.offset);
  if (run.after == Segment::After::kCopy)
    return {data, run.place.count, run.input_index,
            values_.input(plan_.operand.position, call.draw)};
  if (run.after != Segment::After::kFlow) return before(call, run);
  return {data, run.place.count, run.source_index,
          values_.expected(run.source, run.member, call.draw)};
}

void Slots::Fills::add(const Region& region) {
  regions_.push_back(region);
  if (regions_.size() == kRegionsAtOnce) flush();
}

void Slots::Fills::flush() {
  device_.fill(regions_);
  regions_.clear();
}

void Slots::Checks::add(const CallValues& call, const Segment& run,
                        const std::optional<Region>& refill) {
  runs_.emplace_back(call, run);
  regions_.push_back(slots_.after(call, run));
  if (refill) refills_.push_back(*refill);
  if (runs_.size() == kRegionsAtOnce) flush();
}

std::uint64_t Slots::Checks::flush() {
  const std::vector<Mismatch> found = slots_.device_.check(regions_, refills_);
  bool is_clean = true;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const auto& [call, run] = runs_[i];
    const Mismatch& mismatch = found.at(i);
    // Outputs are held against the plan on rank 0, which knows nothing of guards and inputs.
    if (run.after == Segment::After::kFlow) {
      examined_ += mismatch.examined;
    } else if (mismatch.examined != run.place.count) {
      throw std::runtime_error(fmt::format("the check examined {} of {} elements beside an output",
                                           mismatch.examined, run.place.count));
    }
    if (mismatch.wrong == 0) continue;
    is_clean = false;
    on_fault_({call, run, regions_[i], mismatch});
  }
  if (!is_clean) slots_.device_.fill(refills_);
  runs_.clear();
  regions_.clear();
  refills_.clear();
  return examined_;
}

std::vector<std::string> Slots::read(int slot, Block block) {
  std::vector<std::byte> bytes(block.count * element_bytes_);
  device_.read(bytes, address(slot, block.offset));
  std::vector<std::string> elements;
  for (std::size_t at = 0; at < bytes.size(); at += element_bytes_)
    elements.push_back(element_text(values_.spec().dtype, element_at(&bytes[at], element_bytes_)));
  return elements;
}

}  // namespace collbench
