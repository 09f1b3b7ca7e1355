#include "verify/check/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

#include "kernels/elements/arithmetic.h"
#include "kernels/host/sweep.h"

namespace collbench {
namespace {

/// Holds every element exactly, with 11 bits to spare over a double.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

constexpr std::size_t kReferenceChunk = 2048;

/// One element's reduction so far.
struct Total {
  Wide value = 0;
  Wide magnitudes = 0;
  std::uint64_t wrapped = 0;
};

template <typename T>
void add_term(Total& total, Op op, T element, bool first) {
  const auto term = static_cast<Wide>(widen(element));
  total.magnitudes += std::fabs(term);
  if constexpr (std::is_integral_v<T>) {
    const auto bits = static_cast<std::uint64_t>(+element);
    total.wrapped = op == Op::kProd && !first ? total.wrapped * bits : total.wrapped + bits;
  }
  if (first || (op == Op::kMin && term < total.value) || (op == Op::kMax && term > total.value)) {
    total.value = term;
  } else if (op != Op::kMin && op != Op::kMax) {
    total.value = op == Op::kProd ? total.value * term : total.value + term;
  }
}

template <typename T>
T scaled(T element, int scalar) {
  return scalar == 1 ? element
                     : combine<Op::kProd>(element,
                                          narrow<T>(static_cast<decltype(widen(element))>(scalar)));
}

template <typename T>
std::uint64_t bits_of(T element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &element, sizeof element);
  return bits;
}

template <typename T>
class ReferenceChecker {
 public:
  ReferenceChecker(Device& device, const Slots& slots, std::uint64_t round, double bound)
      : device_(device),
        spec_(slots.values().spec()),
        slots_(slots),
        round_(round),
        bound_(bound) {}

  ReferenceCheck run(int slot) {
    for (const Segment& segment : slots_.layout().segments) {
      if (segment.after != Segment::After::kFlow) continue;
      segment.for_each_run([&](const Segment& run) {
        for (std::size_t done = 0; done < run.place.count; done += kReferenceChunk)
          check_chunk(slot, run, done, std::min(kReferenceChunk, run.place.count - done));
      });
    }
    return found_;
  }

 private:
  void check_chunk(int slot, const Segment& run, std::size_t done, std::size_t count) {
    const GroupValues& values = slots_.values();
    std::vector<T> elements(count);
    const auto bytes = std::as_writable_bytes(std::span(elements));
    std::vector<Total> totals(count);
    for (int member = 0; member < spec_.members(); ++member) {
      host_fill({bytes.data(), count, run.source_index + done, values.input(member, round_)});
      for (std::size_t i = 0; i < count; ++i)
        add_term(totals[i], spec_.op,
                 scaled(elements[i], spec_.premultiplies ? scalar_of(member) : 1), member == 0);
    }
    device_.read(bytes, slots_.address(slot, run.place.offset + done));
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    found_.digest = derive(found_.digest, std::hash<std::string_view>{}(text));

    const Pattern blank = values.blank(run.source, run.member, round_);
    for (std::size_t i = 0; i < count; ++i) {
      const std::optional<T> expected = disagreement(totals[i], elements[i]);
      ++found_.mismatch.examined;
      if (!expected) continue;
      Mismatch& mismatch = found_.mismatch;
      mismatch.last = run.place.offset + done + i - slots_.layout().output.offset;
      found_.all_blank &= bits_of(elements[i]) == blank.element(run.source_index + done + i);
      if (mismatch.wrong++ > 0) continue;
      mismatch.first = mismatch.last;
      found_.expected = bits_of(*expected);
      found_.actual = bits_of(elements[i]);
    }
  }

  /// The right element, if `actual` is not acceptable.
  std::optional<T> disagreement(const Total& total, T actual) {
    const Op op = spec_.op;
    if constexpr (std::is_integral_v<T>) {
      const bool picks = op == Op::kMin || op == Op::kMax;
      const T expected = picks ? static_cast<T>(total.value) : static_cast<T>(total.wrapped);
      if (actual == expected) return std::nullopt;
      const Wide clamped = std::clamp<Wide>(total.value, std::numeric_limits<T>::min(),
                                            std::numeric_limits<T>::max());
      found_.all_saturated &= op == Op::kSum && clamped == actual;
      return expected;
    } else {
      const Wide divisor = op == Op::kAvg ? spec_.members() : 1;
      const Wide expected = total.value / divisor;
      const Wide scale =
          op == Op::kSum || op == Op::kAvg ? total.magnitudes / divisor : std::fabs(expected);
      const Wide error = std::fabs(widen(actual) - expected) / scale;
      // A NaN is no figure to report, but it is wrong.
      if (std::isfinite(error))
        found_.largest_error = std::max(found_.largest_error, static_cast<double>(error));
      if (error <= bound_) return std::nullopt;
      found_.all_saturated = false;
      return narrow<T>(static_cast<decltype(widen(actual))>(expected));
    }
  }

  Device& device_;
  const ValueSpec& spec_;
  const Slots& slots_;
  std::uint64_t round_;
  double bound_;
  ReferenceCheck found_;
};

}  // namespace

double rounding_bound(const ValueSpec& spec) {
  if (spec.op == Op::kMin || spec.op == Op::kMax) return 0;
  const Format& format = format_of(spec.dtype);
  // The extra 2% is for the reference's own rounding, and for steps that round twice.
  const double unit = 1.02 * std::ldexp(1.0, -format.mantissa - 1);
  if (spec.op != Op::kAvg) return std::expm1((spec.members() - 1) * std::log1p(unit));
  // Each scaled input may also be subnormal, and so off by half of the smallest step.
  const double underflow =
      spec.members() * std::ldexp(1.0, -format.bias() - format.mantissa) * reach_for(spec.op);
  return std::expm1((spec.members() + 1) * std::log1p(unit)) + underflow;
}

std::string why_unbounded(const ValueSpec& spec) {
  const bool overflows = spec.op == Op::kProd && spec.members() >= format_of(spec.dtype).bias();
  // A term of average size is 1/n of a sum's scale, and a factor may be 2.
  const double member_share = spec.op == Op::kProd ? 0.5 : 1.0 / spec.members();
  if (!overflows && rounding_bound(spec) <= member_share) return {};
  return fmt::format("a random {} {} over {} members may {}", name_of(spec.dtype), name_of(spec.op),
                     spec.members(), overflows ? "overflow" : "round away a whole member");
}

ReferenceCheck compare_with_reference(Device& device, const Slots& slots, int slot,
                                      std::uint64_t round, double bound) {
  return with_type(slots.values().spec().dtype, [&]<typename T>(T) {
    return ReferenceChecker<T>(device, slots, round, bound).run(slot);
  });
}

}  // namespace collbench
