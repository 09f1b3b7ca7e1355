#include "transports/groups/pairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "transports/groups/groups.h"

namespace collbench {
namespace {

int parse_shift(std::string_view text) {
  const bool back = text.starts_with('-');
  const auto steps = parse_whole(text.substr(back ? 1 : 0), "--pairs: the shift", 0, kMostRanks);
  return static_cast<int>(steps) * (back ? -1 : 1);
}

}  // namespace

Pairing Pairing::parse(std::string_view text) {
  text = trim(text);
  const std::vector<std::string_view> parts = split(text, ':');
  if (same_name(text, "ring")) return {};
  if (parts.size() == 2 && same_name(parts[0], "shift")) return {parse_shift(parts[1])};

  const auto malformed = [&] {
    return UsageError(fmt::format(
        "--pairs: cannot read {}; write ring, shift:K, 0:1,1:2 or '{{{{0,1}},{{1,2}}}}'",
        quote(text)));
  };
  if (text.find_first_of("{[0123456789") != 0) throw malformed();
  std::string lists(text);
  if (parts.size() > 1) {
    std::ranges::replace(lists, ',', ';');
    std::ranges::replace(lists, ':', ',');
  }
  Pairing pairing;
  std::set<int> sources;
  std::set<int> targets;
  for (const std::vector<int>& list : parse_nested_lists(lists, "--pairs")) {
    if (list.size() != 2) throw malformed();
    if (!targets.insert(list[1]).second)
      throw UsageError("--pairs: position {} is a target twice", list[1]);
    if (!sources.insert(list[0]).second)
      throw UsageError("--pairs: position {} is a source twice", list[0]);
    pairing.listed.push_back({list[0], list[1]});
  }
  if (pairing.listed.empty()) throw malformed();
  std::ranges::sort(pairing.listed);
  return pairing;
}

std::vector<Pair> Pairing::pairs_for(int members) const {
  for (const Pair& pair : listed) {
    if (const int highest = std::max(pair.source, pair.target); highest >= members)
      throw UsageError("--pairs: position {} is out of range in a group of {}", highest, members);
  }
  if (!listed.empty()) return listed;
  std::vector<Pair> pairs(members);
  for (int source = 0; source < members; ++source)
    pairs[source] = {source, (source + shift % members + members) % members};
  return pairs;
}

std::string Pairing::text() const {
  if (listed.empty()) return shift == 1 ? "ring" : fmt::format("shift:{}", shift);
  std::string text;
  for (const Pair& pair : listed)
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", pair.source, pair.target);
  return text;
}

}  // namespace collbench
