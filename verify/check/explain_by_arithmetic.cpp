#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/host/reduce.h"
#include "verify/check/error_sample.h"

namespace collbench {
namespace {

/// A value for each element of the sample.
using SampleRow = std::vector<std::byte>;

struct Candidate {
  Candidate(Explanation claim, std::uint64_t steps)
      : explanation(std::move(claim)), distance(steps) {}

  Explanation explanation;
  std::uint64_t distance;  ///< Of its worst element, in steps of the last place.
};

class WrongReductions {
 public:
  explicit WrongReductions(const ErrorSample& sample)
      : sample_(sample), spec_(sample.context.spec()), size_(size_of(spec_.dtype)) {
    for (int member = 0; member < spec_.members(); ++member) {
      const Pattern input = sample.context.slots.values().input(member, sample.fault.call.draw);
      SampleRow& row = terms_.emplace_back(sample.elements.size() * size_);
      for (std::size_t i = 0; i < sample.elements.size(); ++i) {
        const std::uint64_t bits =
            input.element(sample.fault.expected.first + sample.elements[i].offset);
        std::memcpy(&row[i * size_], &bits, size_);
      }
    }
  }

  std::vector<Candidate> candidates() const {
    std::vector<Candidate> list;
    const std::span<const int> ranks = sample_.context.slots.values().ranks();
    std::vector<SampleRow> from(terms_.size() + 1);
    for (std::size_t member = terms_.size(); member-- > 0;)
      from[member] = join(spec_.op, terms_[member], from[member + 1]);
    SampleRow before;
    for (std::size_t member = 0; member < terms_.size(); ++member) {
      const int rank = ranks[member];
      SampleRow without = join(spec_.op, before, from[member + 1]);
      without.resize(terms_[member].size());
      list.push_back({{ErrorKind::kMissingContribution,
                       fmt::format("lack rank {}'s contribution", rank), rank},
                      distance(spec_.op, without)});
      list.push_back({{ErrorKind::kDoubledContribution,
                       fmt::format("hold rank {}'s contribution twice", rank), rank},
                      distance(spec_.op, join(spec_.op, from[0], terms_[member]))});
      // With two members, one's input is the result without the other.
      if (terms_.size() > 2) {
        list.push_back(
            {{ErrorKind::kMisplaced, fmt::format("hold rank {}'s input, not reduced", rank)},
             distance(Op::kSum, terms_[member])});
      }
      before = join(spec_.op, before, terms_[member]);
    }
    for (const Op op : all_values<Op>()) {
      if (op == spec_.op) continue;
      SampleRow total;
      for (const SampleRow& term : terms_) total = join(op, total, term);
      list.push_back({{ErrorKind::kWrongOp,
                       fmt::format("hold the {}, not the {}", name_of(op), name_of(spec_.op))},
                      distance(op, total)});
    }
    return list;
  }

 private:
  /// An empty row stands for no members.
  SampleRow join(Op op, SampleRow a, const SampleRow& b) const {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    host_reduce({spec_.dtype, op, a.data(), a.data(), b.data(), a.size() / size_});
    return a;
  }

  std::uint64_t distance(Op op, SampleRow total) const {
    if (op == Op::kAvg)
      host_divide(spec_.dtype, total.data(), total.size() / size_, spec_.members());
    std::uint64_t worst = 0;
    for (std::size_t i = 0; i < sample_.elements.size(); ++i) {
      const std::uint64_t bits = element_at(&total[i * size_], size_);
      const auto [low, high] = std::minmax(bits, sample_.elements[i].actual);
      // Zeros of both signs are equal.
      if (decode(spec_.dtype, low) != 0 || decode(spec_.dtype, high) != 0)
        worst = std::max(worst, high - low);
    }
    return worst;
  }

  const ErrorSample& sample_;
  const ValueSpec& spec_;
  std::size_t size_;
  std::vector<SampleRow> terms_;
};

}  // namespace

std::optional<Explanation> explain_by_arithmetic(const ErrorSample& sample) {
  // Its terms are not its inputs, so a lost one would read as doubled.
  if (sample.context.spec().premultiplies) return std::nullopt;
  if (sample.fault.segment.source != Flow::Source::kReduction || sample.bits_each == 0) return {};
  const int members = sample.context.spec().members();
  const std::vector<Candidate> candidates = WrongReductions(sample).candidates();
  // Wrong arithmetic on floats may round, and in an order of the library's own.
  for (const int slack : {0, 1, 2 * std::min(members, 32)}) {
    const auto fits = [&](const Candidate& candidate) {
      return candidate.distance <= static_cast<std::uint64_t>(slack);
    };
    const auto count = std::ranges::count_if(candidates, fits);
    if (count == 0 && sample.format.is_float()) continue;
    // A term is smaller than the result by about the group's size, and so tells less.
    const double bits = std::max(sample.bits_each - std::log2(4.0 * members * (2 * slack + 1)),
                                 slack == 0 ? 0.5 : 0);
    if (count != 1 || !sample.is_conclusive(bits, 3.0 * members)) break;
    return std::ranges::find_if(candidates, fits)->explanation;
  }
  return {};
}

}  // namespace collbench
