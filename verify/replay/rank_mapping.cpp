#include "verify/replay/rank_mapping.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "transports/groups/groups.h"

namespace collbench {
namespace {

/// The strides at which the axes of a group begin and end, if its ranks are evenly spaced along
/// each.
std::set<int> strides_of(const Group& group) {
  std::set<int> strides;
  for (std::size_t step = 1; step < group.size();) {
    const int stride = group[step] - group[0];
    std::size_t size = 2;
    while (size * step < group.size() &&
           group[size * step] - group[0] == std::int64_t{stride} * static_cast<int>(size))
      ++size;
    strides.insert({stride, stride * static_cast<int>(size)});
    step *= size;
  }
  return strides;
}

/// The axes between the strides; none unless each stride divides the next.
std::vector<int> axes_between(const std::set<int>& strides) {
  std::vector<int> sizes;
  int last = 1;
  for (const int stride : strides) {
    if (stride < 1 || stride % last != 0) return {};
    if (stride > 1) sizes.push_back(stride / std::exchange(last, stride));
  }
  return sizes.empty() ? std::vector{1} : sizes;
}

std::vector<int> coordinates_of(int rank, const std::vector<int>& sizes) {
  std::vector<int> coordinates;
  coordinates.reserve(sizes.size());
  for (const int size : sizes) coordinates.push_back(std::exchange(rank, rank / size) % size);
  return coordinates;
}

/// Whether the groups' members differ along each axis.
std::vector<bool> spanned_axes(const SiblingGroups& groups, const std::vector<int>& sizes) {
  std::vector<bool> spans(sizes.size());
  const std::vector<int> first = coordinates_of(groups[0][0], sizes);
  for (const int rank : groups[0]) {
    const std::vector<int> own = coordinates_of(rank, sizes);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      spans[axis] = spans[axis] || own[axis] != first[axis];
  }
  // One rank alone is the whole world, too.
  return sizes == std::vector{1} ? std::vector{true} : spans;
}

/// Which of the groups along the spanned axes a rank is in.
std::vector<int> group_key(int rank, const std::vector<int>& sizes,
                           const std::vector<bool>& spans) {
  std::vector<int> key = coordinates_of(rank, sizes);
  for (std::size_t axis = 0; axis < key.size(); ++axis) key[axis] *= spans[axis] ? 0 : 1;
  return key;
}

bool lie_along_axes(const SiblingGroups& groups, const std::vector<int>& sizes) {
  if (sizes.empty()) return false;
  const std::vector<bool> spans = spanned_axes(groups, sizes);
  std::size_t members = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) members *= spans[axis] ? sizes[axis] : 1;
  return std::ranges::all_of(groups, [&](const Group& group) {
    const std::vector<int> key = group_key(group[0], sizes, spans);
    return group.size() == members && std::ranges::all_of(group, [&](int rank) {
             return group_key(rank, sizes, spans) == key;
           });
  });
}

/// Where groups disagree, those that are called most often decide.
std::vector<int> mesh_of(const Workload& workload) {
  std::vector<std::pair<std::uint64_t, std::size_t>> uses(workload.groups.size());
  for (std::size_t i = 0; i < uses.size(); ++i) uses[i].second = i;
  for (const std::uint32_t call : workload.order) ++uses[workload.calls[call].groups].first;
  std::ranges::sort(uses, std::greater{});
  std::set<int> strides = {workload.ranks};
  for (const auto& [calls, number] : uses) {
    Group first = workload.groups[number].front();
    std::sort(first.begin(), first.end());
    std::set<int> more = strides_of(first);
    more.insert(strides.begin(), strides.end());
    if (*more.rbegin() == workload.ranks &&
        lie_along_axes(workload.groups[number], axes_between(more)))
      strides = std::move(more);
  }
  return axes_between(strides);
}

int prime_factors_of(int number) {
  int count = 0;
  for (int factor = 2; number > 1; ++factor) {
    for (; number % factor == 0; number /= factor) ++count;
  }
  return count;
}

/// Each axis keeps two members or more while the ranks allow, so that its calls still cross a link.
std::vector<int> resized(std::vector<int> sizes, int ranks) {
  for (std::size_t axis = 0; axis + 1 < sizes.size(); ++axis) {
    const int reserved =
        std::min(static_cast<int>(sizes.size() - axis), prime_factors_of(ranks)) - 1;
    int& size = sizes[axis];
    while (ranks % size != 0 || prime_factors_of(ranks / size) < reserved) --size;
    ranks /= size;
  }
  sizes.back() = ranks;
  return sizes;
}

int scaled_place(std::size_t place, std::size_t from, std::size_t to) {
  return static_cast<int>(place * to / from);
}

/// Without those that have come to lead nowhere, or to share an end.
std::vector<std::pair<int, int>> moved_pairs(const std::vector<std::pair<int, int>>& pairs,
                                             const std::function<int(int)>& move) {
  std::vector<std::pair<int, int>> moved;
  std::set<int> sources;
  std::set<int> targets;
  for (const auto& pair : pairs) {
    const int source = move(pair.first);
    const int target = move(pair.second);
    if (source == target || sources.contains(source) || !targets.insert(target).second) continue;
    sources.insert(source);
    moved.emplace_back(source, target);
  }
  return moved;
}

}  // namespace

RankMapping::RankMapping(const Workload& workload, int ranks)
    : workload_(workload), ranks_(ranks), groups_(workload.groups) {
  if (ranks == workload.ranks) return;
  old_sizes_ = mesh_of(workload);
  new_sizes_ = resized(old_sizes_, ranks);
  for (SiblingGroups& own : groups_)
    own = lie_along_axes(own, old_sizes_) ? map(own) : SiblingGroups{};
}

/// Some calls are made by only some of the groups along their axes, as by one stage of a pipeline.
SiblingGroups RankMapping::map(const SiblingGroups& old) const {
  const std::vector<bool> spans = spanned_axes(old, old_sizes_);
  // A group's place on the smaller of the two meshes.
  const auto shared_key = [&](int rank, const std::vector<int>& sizes) {
    std::vector<int> key = group_key(rank, sizes, spans);
    for (std::size_t axis = 0; axis < key.size(); ++axis)
      key[axis] =
          scaled_place(key[axis], sizes[axis], std::min(old_sizes_[axis], new_sizes_[axis]));
    return key;
  };
  std::set<std::vector<int>> callers;
  for (const Group& group : old) callers.insert(shared_key(group[0], old_sizes_));
  std::map<std::vector<int>, std::size_t> places;
  SiblingGroups groups;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (!callers.contains(shared_key(rank, new_sizes_))) continue;
    const std::size_t place =
        places.try_emplace(group_key(rank, new_sizes_, spans), groups.size()).first->second;
    groups.resize(places.size());
    groups[place].push_back(rank);
  }
  return groups;
}

std::optional<WorkloadCall> RankMapping::map(WorkloadCall call) const {
  if (groups_[call.groups].empty()) return std::nullopt;
  const std::size_t from = workload_.groups[call.groups][0].size();
  const std::size_t to = groups_[call.groups][0].size();
  if (from == to) return call;
  if (to == 1 && ranks_ > 1) return std::nullopt;
  if (to == 1) call.pairs.clear();
  call.root = scaled_place(call.root, from, to);
  if (!call.matrix.empty()) {
    // Each block goes to the members that stand where its ends stood, and rows keep their totals.
    const std::size_t finest = std::max(from, to);
    std::vector<std::uint64_t> sums(to * to);
    for (std::size_t row = 0; row < finest; ++row) {
      for (std::size_t column = 0; column < finest; ++column) {
        sums[row * to / finest * to + column * to / finest] +=
            call.matrix[row * from / finest * from + column * from / finest];
      }
    }
    for (std::uint64_t& sum : sums) sum = (sum * std::min(from, to) + finest - 1) / finest;
    call.matrix = std::move(sums);
  }
  if (call.pairs.empty()) return call;
  const std::vector<std::pair<int, int>> old = std::exchange(call.pairs, {});
  // Where each member has become several, they all take part.
  for (int copy = 0; copy < std::max<int>(static_cast<int>(to / from), 1); ++copy) {
    std::ranges::copy(
        moved_pairs(old, [&](int place) { return scaled_place(place, from, to) + copy; }),
        std::back_inserter(call.pairs));
  }
  // Neighbours that have become one member.
  if (call.pairs.empty())
    call.pairs = moved_pairs(old, [&](int place) { return place % static_cast<int>(to); });
  return call.pairs.empty() ? std::nullopt : std::optional(std::move(call));
}

std::string RankMapping::text() const {
  if (ranks_ == workload_.ranks) return "";
  return fmt::format("The trace's {} form a mesh of {}, which runs here as {}.",
                     counted(workload_.ranks, "rank"),
                     fmt::join(old_sizes_.rbegin(), old_sizes_.rend(), "x"),
                     fmt::join(new_sizes_.rbegin(), new_sizes_.rend(), "x"));
}

}  // namespace collbench
