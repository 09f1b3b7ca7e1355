#include "transports/faults/injection.h"

#include <fmt/format.h>

#include <algorithm>

namespace collbench {

std::string Injection::text() const {
  std::string words = fmt::format("{}:rank={}", name_of(kind), rank);
  if (source) words += fmt::format(",source={}", *source);
  if (call) words += fmt::format(",call={}", *call);
  if (kind == Kind::kSlow)
    words += fmt::format(",delay={}us", static_cast<double>(delay.count()) / 1e3);
  return words;
}

std::string Injection::why_inapplicable(const FaultTarget& target,
                                        std::span<const int> ranks) const {
  const Traits& traits = target.traits;
  const auto needs = [&](std::string_view what) {
    return fmt::format("injecting {} needs {}", name_of(kind), what);
  };
  if (!traits.has_data()) return needs("a collective that moves data");
  if (kind == Kind::kSlow || kind == Kind::kOverrun) return {};
  if (kind == Kind::kInputChanged) return target.in_place ? needs("separate buffers") : "";
  if (traits.rooted == Rooted::kOutput && ranks[target.root] != rank)
    return needs("rank to be the root");
  const bool adds = traits.reduces && (target.op == Op::kSum || target.op == Op::kAvg);
  const bool is_float = format_of(target.dtype).is_float();
  const bool contribution =
      kind == Kind::kMissingContribution || kind == Kind::kDoubledContribution;
  if (contribution && source && std::ranges::count(ranks, *source) == 0)
    return needs("source in rank's group");
  if (kind == Kind::kMissingContribution && traits.reduces && !adds)
    return needs("a sum, an average or moved data");
  if (kind == Kind::kDoubledContribution && !adds) return needs("a sum or an average");
  if (kind == Kind::kWrongOp && (!traits.reduces || ranks.size() < 2))
    return needs("a reduction over several ranks");
  if (kind == Kind::kPrecision && !is_float) return needs("a float type");
  return {};
}

}  // namespace collbench
