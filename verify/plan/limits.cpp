#include "verify/plan/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <array>
#include <cctype>
#include "base/errors.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/text.h"

namespace collbench {
namespace {

/// The id without the size.
std::string series_of(Case item) {
  item.bytes = 0;
  return item.id();
}

/// A size that was rounded down to whole elements still counts as the one that was asked for.
bool is_within(const Case& item, std::pair<std::uint64_t, std::uint64_t> sizes) {
  const CollectiveSpec* spec = item.collective();
  std::uint64_t step = 1;
  if (spec == nullptr) {
    step = size_of(item.dtypes().front());
  } else if (spec->traits().has_data()) {
    step = size_of(spec->dtype) * (spec->traits().blocked() ? item.partition->largest : 1);
  }
  return item.bytes + step > sizes.first && item.bytes <= sizes.second;
}

}  // namespace

void apply_limit(const Limit& limit, std::span<Case> cases) {
  if (!limit.stage.empty()) throw UsageError("{}: only 'collbench health' has stages", limit.text);
  const bool is_bandwidth = limit.kind == Limit::Kind::kMinBusbw;
  std::map<std::string, std::uint64_t> ends;
  for (const Case& item : limit.sizes ? std::span<Case>() : cases) {
    std::uint64_t& end = ends.try_emplace(series_of(item), item.bytes).first->second;
    end = is_bandwidth ? std::max(end, item.bytes) : std::min(end, item.bytes);
  }
  bool matched = false;
  for (Case& item : cases) {
    if (is_bandwidth && item.dtypes().empty()) continue;
    if (limit.sizes ? !is_within(item, *limit.sizes) : item.bytes != ends[series_of(item)])
      continue;
    Terms& terms = item.terms;
    if (is_bandwidth)
      terms.min_busbw_gb_s = std::max(terms.min_busbw_gb_s.value_or(0), limit.value);
    if (!is_bandwidth)
      terms.max_latency_us = std::min(terms.max_latency_us.value_or(limit.value), limit.value);
    terms.limits.push_back(limit.text);
    matched = true;
  }
  if (matched) return;
  const auto [least, most] = std::ranges::minmax_element(cases, {}, &Case::bytes);
  throw UsageError("{} matches no case; their sizes are from {} to {} bytes", limit.text,
                   least->bytes, most->bytes);
}

ForSizes::ForSizes(std::string_view text, std::string_view option) : value(text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return;
  value = trim(text.substr(equals + 1));
  const std::vector<std::string_view> ends = split(text.substr(0, equals), ':');
  sizes = {parse_size(ends.front(), option), parse_size(ends.back(), option)};
  if (ends.size() > 2 || sizes->first > sizes->second)
    throw UsageError("{}: write a size or a range such as 1M:1G before the =, not {}", option,
                     quote(text));
}

Limit parse_limit(Limit::Kind kind, std::string_view text) {
  const bool is_bandwidth = kind == Limit::Kind::kMinBusbw;
  const char* const option = is_bandwidth ? "--min-busbw" : "--max-latency";
  static constexpr auto kStages =
      std::to_array<Spelling>({{"host"}, {"pairs", "pair"}, {"across"}, {"rail"}, {"job"}});
  const std::vector<std::string_view> parts = split(text, '=');
  const bool has_stage = is_bandwidth && parts.size() == 2 && !parts[0].empty() &&
                         std::isalpha(static_cast<unsigned char>(parts[0][0])) != 0;
  const auto [sizes, value] = ForSizes(has_stage ? parts[1] : text, option);
  // Elsewhere a bare time is in seconds, which here would be a limit that always holds.
  if (!is_bandwidth && !value.ends_with('s'))
    throw UsageError("--max-latency needs a time with its unit, such as 20us, not {}",
                     quote(value));
  return {
      kind, sizes,
      is_bandwidth ? parse_bandwidth(value, option)
                   : static_cast<double>(parse_duration(value, option).count()) / 1e3,
      fmt::format("{} {}", option, text),
      std::string(has_stage ? kStages.at(find_spelling(kStages, parts[0], "--min-busbw stage")).name
                            : "")};
}

}  // namespace collbench
