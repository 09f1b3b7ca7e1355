#include "verify/check/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"

namespace collbench {
namespace {

using Element = ErrorSample::Element;
using Maybe = std::optional<Explanation>;

Explanation never_written() { return {ErrorKind::kUnwritten, "were never written"}; }
Explanation no_explanation() { return {ErrorKind::kUnexplained, "are wrong in no known way"}; }

bool all(const ErrorSample& sample, auto test) {
  return std::ranges::all_of(sample.elements, test);
}
int flipped_bits(const Element& element) {
  return std::popcount(element.actual ^ element.expected);
}

Maybe unwritten(const ErrorSample& sample) {
  const std::vector<Region> before = sample.context.slots.held_before(sample.fault);
  const std::size_t size = sample.format.bits / 8;
  const auto is_as_it_was = [&](const Element& element) {
    const std::byte* const address = sample.fault.expected.data + element.offset * size;
    return std::ranges::any_of(before, [&](const Region& region) {
      if (address < region.data || address >= region.data + region.count * size) return false;
      const std::uint64_t index = region.first + (address - region.data) / size;
      return region.pattern.accepts(element.actual, region.pattern.element(index));
    });
  };
  return all(sample, is_as_it_was) ? Maybe(never_written()) : std::nullopt;
}

Maybe single_bits(const ErrorSample& sample) {
  if (!all(sample, [](const Element& element) { return flipped_bits(element) == 1; })) return {};
  const Element& first = sample.elements.front();
  const std::uint64_t mask = first.actual ^ first.expected;
  const bool same = all(sample, [&](const Element& e) { return (e.actual ^ e.expected) == mask; });
  return Explanation{ErrorKind::kBitFlip,
                     same ? fmt::format("have bit {} flipped", std::countr_zero(mask))
                          : "have one bit flipped each"};
}

Maybe stale(const ErrorSample& sample) {
  const Fault& fault = sample.fault;
  const Slots& slots = sample.context.slots;
  const std::vector<CallValues> calls = slots.calls_before(fault.call.round);
  if (calls.empty() || !sample.is_conclusive(sample.bits_each, static_cast<double>(calls.size())))
    return {};
  for (const CallValues& call : calls) {
    const Pattern earlier =
        slots.values().expected(fault.segment.source, fault.segment.member, call.draw);
    if (!sample.all_equal(earlier, fault.expected.first - fault.call.shift + call.shift)) continue;
    return Explanation{ErrorKind::kStale, fmt::format("hold the result of call {}", call.round)};
  }
  return {};
}

/// Zeros blame a sender only if they are all of its block and none of its neighbours'.
Maybe zeros(const ErrorSample& sample) {
  if (!all(sample, [](const Element& element) { return element.actual == 0; })) return {};
  const Fault& fault = sample.fault;
  const FaultContext& context = sample.context;
  const GroupValues& values = context.slots.values();
  const Block output = context.slots.layout().output;
  const std::size_t size = sample.format.bits / 8;
  const auto is_zero = [&](std::ptrdiff_t element) {
    const std::size_t place = fault.segment.place.offset + element;
    if (place < output.offset || place >= output.end()) return false;
    std::uint64_t bits = 0;
    context.device.read(std::as_writable_bytes(std::span(&bits, 1)).first(size),
                        fault.expected.data + element * static_cast<std::ptrdiff_t>(size));
    return bits == 0;
  };
  // An element that should be zero is not among the wrong ones, so a few may be lacking.
  const bool whole = fault.mismatch.wrong >= fault.expected.count - fault.expected.count / 16;
  if (fault.segment.source == Flow::Source::kMember && values.members_differ() && whole &&
      !is_zero(-1) && !is_zero(static_cast<std::ptrdiff_t>(fault.expected.count))) {
    const int rank = values.ranks()[fault.segment.member];
    return Explanation{ErrorKind::kMissingContribution,
                       fmt::format("are zeros in place of rank {}'s data", rank), rank};
  }
  return Explanation{ErrorKind::kUnexplained, "are zeros"};
}

/// Whether some element is off by less than any member put into it.
bool is_below_any_term(const ErrorSample& sample) {
  const Fault& fault = sample.fault;
  if (fault.segment.source != Flow::Source::kReduction) return false;
  const ValueSpec& spec = sample.context.spec();
  std::vector<double> least(sample.elements.size(), HUGE_VAL);
  for (int member = 0; member < spec.members(); ++member) {
    const Pattern input = sample.context.slots.values().input(member, fault.call.draw);
    for (std::size_t i = 0; i < least.size(); ++i) {
      const std::uint64_t bits = input.element(fault.expected.first + sample.elements[i].offset);
      if (const double term = std::abs(decode(spec.dtype, bits)); term > 0)
        least[i] = std::min(least[i], spec.op == Op::kAvg ? term / spec.members() : term);
    }
  }
  for (std::size_t i = 0; i < least.size(); ++i) {
    const auto& [offset, actual, expected] = sample.elements[i];
    if (std::abs(decode(spec.dtype, actual) - decode(spec.dtype, expected)) < least[i] / 2)
      return true;
  }
  return false;
}

Maybe lost_precision(const ErrorSample& sample) {
  const Format& format = sample.format;
  if (!format.is_float()) return {};
  int cleared = format.mantissa;
  std::uint64_t farthest = 0;
  std::size_t above = 0;
  for (const auto& [offset, actual, expected] : sample.elements) {
    cleared = std::min(cleared, std::countr_zero(actual));
    farthest = std::max(farthest, std::max(actual, expected) - std::min(actual, expected));
    above += actual > expected ? 1 : 0;
  }
  const auto lost = static_cast<int>(std::bit_width(farthest));
  if (lost <= std::min(cleared + 3, format.mantissa) && cleared > 0 &&
      sample.is_conclusive(cleared, 1)) {
    return Explanation{ErrorKind::kPrecision,
                       fmt::format("keep only {} of {} significant bits",
                                   format.mantissa + 1 - cleared, format.mantissa + 1)};
  }
  // Rounding errs both ways. Truncation errs one way, as a lost term does, but by less.
  const std::size_t count = sample.elements.size();
  if (lost > format.mantissa - 4 || count < 8) return {};
  if ((above == 0 || above == count) && !is_below_any_term(sample)) return {};
  return Explanation{ErrorKind::kPrecision,
                     fmt::format("are off in their last {}", counted(lost, "bit"))};
}

Maybe several_bits(const ErrorSample& sample) {
  const int few = sample.format.bits / 8;
  if (!all(sample, [&](const Element& element) { return flipped_bits(element) <= few; })) return {};
  return Explanation{ErrorKind::kBitFlip, "have a few bits flipped"};
}

Explanation explain(const ErrorSample& sample) {
  const Segment& segment = sample.fault.segment;
  if (segment.after == Segment::After::kCopy)
    return {ErrorKind::kInputChanged, "of the input's copy that the library reads were changed"};
  if (segment.after != Segment::After::kFlow) {
    if (const auto& calls = sample.fault.suspects; calls && calls->first < calls->last) {
      return {ErrorKind::kInputChanged,
              fmt::format("of the input were changed by one of calls {} to {}", calls->first,
                          calls->last)};
    }
    if (segment.before == Segment::Before::kInput)
      return {ErrorKind::kInputChanged, "of the input were changed"};
    return {ErrorKind::kOverrun,
            fmt::format("of the {} were written, though the call must not touch them",
                        segment.of_input ? "input" : "output")};
  }
  if (sample.elements.empty())
    return {ErrorKind::kUnexplained, "were still changing after the call had ended"};
  // In a narrow type any small error may be one bit, so that explanation comes last.
  const bool narrow = sample.format.bits < 32;
  for (const auto attempt : {unwritten, narrow ? stale : single_bits, stale, explain_by_arithmetic,
                             zeros, explain_by_search, lost_precision, single_bits, several_bits}) {
    if (Maybe explanation = attempt(sample)) return *explanation;
  }
  return no_explanation();
}

/// Predicates are written for several elements.
std::string in_singular(std::string predicate) {
  constexpr auto kVerbs =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"were ", "was "},
                                                                    {"are zeros", "is zero"},
                                                                    {"are ", "is "},
                                                                    {"have ", "has "},
                                                                    {"hold ", "holds "},
                                                                    {"lack ", "lacks "},
                                                                    {"keep ", "keeps "},
                                                                    {"start with", "holds"},
                                                                    {" them", " it"},
                                                                    {"their ", "its "}});
  for (const auto& [plural, singular] : kVerbs) {
    if (const std::size_t at = predicate.find(plural); at != std::string::npos)
      predicate.replace(at, plural.size(), singular);
  }
  return predicate;
}

DataError worded(DataError error, const Explanation& explanation) {
  error.kind = explanation.kind;
  error.source_rank = explanation.source_rank;
  std::string subject = fmt::format("elements {} to {}", error.index, error.last_index);
  if (static_cast<std::int64_t>(error.wrong) <= error.last_index - error.index)
    subject = fmt::format("{} of {}", error.wrong, subject);
  if (error.wrong == 1) subject = fmt::format("element {}", error.index);
  error.message = fmt::format(
      "rank {} on {}: {} {} (call {}; {}[{}] is {}, expected {})", error.rank, error.host, subject,
      error.wrong == 1 ? in_singular(explanation.predicate) : explanation.predicate, error.call,
      error.buffer, error.index, error.actual, error.expected);
  return error;
}

}  // namespace

DataError diagnose(const Fault& fault, const FaultContext& context) {
  const ErrorSample sample(fault, context);
  const DataType dtype = context.spec().dtype;
  const auto index_of = [&](std::uint64_t offset) {
    return static_cast<std::int64_t>(fault.segment.place.offset + offset - fault.segment.origin);
  };
  const std::uint64_t expected =
      fault.expected.pattern.element(fault.expected.first + fault.mismatch.first);
  return worded(
      {.rank = context.rank,
       .host = context.host,
       .call = fault.call.round,
       .buffer = fault.segment.of_input ? "input" : "output",
       .index = index_of(fault.mismatch.first),
       .last_index = index_of(fault.mismatch.last),
       .wrong = fault.mismatch.wrong,
       .expected = element_text(dtype, expected),
       .actual = sample.elements.empty() ? "unknown"
                                         : element_text(dtype, sample.elements.front().actual)},
      explain(sample));
}

DataError diagnose(const ReferenceCheck& check, std::uint64_t round, double bound,
                   const FaultContext& context) {
  const auto [wrong, first, last, examined] = check.mismatch;
  Explanation explanation = no_explanation();
  // No member's contribution is as small as this.
  const double slight = 1.0 / 32 / context.spec().members();
  if (check.all_blank) {
    explanation = never_written();
  } else if (check.all_saturated) {
    explanation = {ErrorKind::kWrongOp, "hold a sum that saturated and did not wrap around"};
  } else if (wrong > 1 && check.largest_error > bound && check.largest_error < slight) {
    explanation = {ErrorKind::kPrecision,
                   fmt::format("are off by up to {:.2g}, where the bound is {:.2g}",
                               check.largest_error, bound)};
  }
  return worded({.rank = context.rank,
                 .host = context.host,
                 .call = round,
                 .buffer = "output",
                 .index = static_cast<std::int64_t>(first),
                 .last_index = static_cast<std::int64_t>(last),
                 .wrong = wrong,
                 .expected = element_text(context.spec().dtype, check.expected),
                 .actual = element_text(context.spec().dtype, check.actual)},
                explanation);
}

}  // namespace collbench
