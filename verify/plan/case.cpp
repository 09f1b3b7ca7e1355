#include "verify/plan/case.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/base/names.h"
#include "kernels/pattern/noise.h"

namespace collbench {
namespace {

constexpr auto kDataSpellings = std::to_array<Spelling>({{"ordinal"}, {"rank"}});

/// A long list stands in an id as its length and a hash. Stored reports depend on that hash.
std::string shortened(const std::string& list, std::size_t items) {
  if (list.size() <= 64) return list;
  return fmt::format("{}-{:016x}", items, derive(0, list));
}

}  // namespace

std::string_view name_of(Data data) { return name_in(kDataSpellings, data); }
Data parse_data(std::string_view word) { return parse_name<Data>(kDataSpellings, word, "--data"); }

Partition::Partition(Grouping grouping, int world_size)
    : groups(std::move(grouping)), places(world_size), smallest(world_size) {
  for (int group = 0; group < std::ssize(groups); ++group) {
    const int members = static_cast<int>(groups[group].size());
    smallest = std::min(smallest, members);
    largest = std::max(largest, members);
    for (int position = 0; position < members; ++position) {
      places[groups[group][position]] = {group, position};
    }
  }
  if (groups != whole_world(world_size)) label = shortened(grouping_text(groups), groups.size());
}

Call Case::call_for(int members) const {
  Call call{collective, dtype, op, members, root, in_place, count};
  if (traits().ragged) call.ragged_starts = skewed_starts(count, members, skew);
  if (collective == Collective::kPermute) call.pairs = pairing.pairs_for(members);
  return call;
}

// Reports are joined on ids, so a new qualifier goes last and is absent at its default.
Qualifiers Case::qualifiers() const {
  Qualifiers list;
  if (root != 0) list.emplace_back("root", std::to_string(root));
  if (!partition->label.empty()) list.emplace_back("groups", partition->label);
  if (pairing != Pairing{})
    list.emplace_back("pairs", shortened(pairing.text(), pairing.listed.size()));
  if (skew != kDefaultSkew) list.emplace_back("skew", fmt::format("{}", skew));
  if (offset != 0) list.emplace_back("offset", std::to_string(offset));
  if (data != Data::kOrdinal) list.emplace_back("data", name_of(data));
  return list;
}

std::string Case::id() const {
  const bool has_data = traits().has_data();
  const char* const placement = in_place ? "in" : "out";
  std::string text =
      fmt::format("{}/{}/{}/{}/{}", name_of(collective), has_data ? name_of(dtype) : "none",
                  traits().reduces ? name_of(op) : "none", bytes, has_data ? placement : "none");
  for (const auto& [key, value] : qualifiers()) text += fmt::format("/{}={}", key, value);
  return text;
}

Result Case::blank_result() const {
  return {.id = id(),
          .collective = std::string(name_of(collective)),
          .dtype = std::string(traits().has_data() ? name_of(dtype) : "none"),
          .op = std::string(traits().reduces ? name_of(op) : "none"),
          .bytes = bytes,
          .count = count,
          .in_place = in_place,
          .root = traits().rooted == Rooted::kNo ? std::nullopt : std::optional(root),
          .qualifiers = qualifiers()};
}

}  // namespace collbench
