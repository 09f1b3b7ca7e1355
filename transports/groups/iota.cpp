#include "transports/groups/iota.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

/// Takes `prefix`, a list of numbers and `close` off the front of `rest`; empty if they are not
/// there.
std::vector<int> take_list(std::string_view& rest, std::string_view prefix, char close, int least) {
  const std::size_t end = rest.find(close);
  if (!rest.starts_with(prefix) || end == std::string_view::npos) return {};
  std::vector<int> numbers;
  for (const auto entry : split(rest.substr(prefix.size(), end - prefix.size()), ',')) {
    numbers.push_back(
        static_cast<int>(parse_whole(entry, "--groups: each entry", least, kMostRanks)));
  }
  rest.remove_prefix(end + 1);
  return numbers;
}

}  // namespace

int checked_volume(std::span<const int> sizes, std::string_view option) {
  std::int64_t volume = 1;
  for (const int size : sizes) volume = std::min<std::int64_t>(volume * size, kMostRanks + 1);
  if (volume > kMostRanks || sizes.size() > kMostAxes)
    throw UsageError("{}: the limits are {} ranks and {} axes", option, kMostRanks, kMostAxes);
  return static_cast<int>(volume);
}

Grouping transposed_groups(std::span<const int> shape, std::span<const int> order, int members) {
  std::vector<int> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), 1, std::multiplies{});
  const int ranks = strides.front() * shape.front();
  Grouping grouping(ranks / members);
  for (int index = 0; index < ranks; ++index) {
    int rank = 0;
    int rest = index;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      rank += rest % shape[*axis] * strides[*axis];
      rest /= shape[*axis];
    }
    grouping[index / members].push_back(rank);
  }
  return grouping;
}

Grouping parse_iota(std::string_view text) {
  std::string compact(text);
  std::erase(compact, ' ');
  std::string_view rest = compact;
  const std::vector<int> cut = take_list(rest, "[", ']', 1);
  const std::vector<int> shape = take_list(rest, "<=[", ']', 1);
  std::vector<int> order = take_list(rest, "T(", ')', 0);
  if (cut.size() != 2 || shape.empty() || !rest.empty())
    throw UsageError("--groups: cannot read {}; the form is '[4,2]<=[2,4]T(1,0)'", quote(text));
  const int ranks = checked_volume(shape, "--groups");
  if (checked_volume(cut, "--groups") != ranks) {
    throw UsageError("--groups: {} groups of {} are not the {} ranks of [{}]", cut[0], cut[1],
                     ranks, fmt::join(shape, ","));
  }
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (order.empty()) order = axes;
  if (!std::ranges::is_permutation(order, axes)) {
    throw UsageError("--groups: T({}) must list each axis from 0 to {} once", fmt::join(order, ","),
                     shape.size() - 1);
  }
  return transposed_groups(shape, order, cut[1]);
}

}  // namespace collbench
