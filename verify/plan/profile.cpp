#include "verify/plan/profile.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"

namespace collbench {
namespace {

std::vector<std::uint64_t> dotted(std::string_view text) {
  std::vector<std::uint64_t> parts;
  for (const std::string_view part : split(text, '.'))
    parts.push_back(parse_whole(part, "each part of a number", 0, 1 << 30));
  return parts;
}

/// "4.1.4" of "Open MPI 4.1.4rc1"; empty if it has no number of its own.
std::string_view version_in(std::string_view library) {
  for (std::string_view word : split(library, ' ')) {
    word = word.substr(0, word.find_first_not_of("0123456789."));
    while (word.ends_with('.')) word.remove_suffix(1);
    if (!word.empty()) return word;
  }
  return {};
}

bool glob_matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

void apply(const Rule& rule, Case& item) {
  Terms& terms = item.terms;
  if (rule.kind == Rule::Kind::kExpectFailure) {
    terms.known_failure = rule.reason;
    terms.known_kinds = rule.kinds;
  } else if (rule.kind == Rule::Kind::kTolerance) {
    // A rule with patterns outranks a default, wherever it stands.
    const CollectiveSpec* spec = item.collective();
    const bool rounds =
        spec != nullptr && spec->traits().reduces && spec->op != Op::kMin && spec->op != Op::kMax;
    if (rounds && (!rule.patterns.empty() || !terms.tolerance)) terms.tolerance = rule.tolerance;
  } else if (terms.skip_reason.empty()) {
    terms.skip_reason = rule.reason;
  }
}

}  // namespace

Range::Range(std::string_view text) {
  if (text.empty()) return;
  constexpr std::array kRelations = {"", "=", "==", "!=", "<", "<=", ">", ">="};
  for (const std::string_view bound : split(text, ',')) {
    const std::size_t digits = bound.find_first_of("0123456789");
    const std::string relation(trim(bound.substr(0, digits)));
    if (digits == std::string_view::npos || std::ranges::count(kRelations, relation) == 0)
      throw UsageError("cannot read {}; write comparisons such as '>=4.1, <5'", quote(text));
    bounds_.push_back({relation, dotted(bound.substr(digits))});
  }
}

bool Range::holds(std::string_view number) const {
  return std::ranges::all_of(bounds_, [&](const Bound& bound) {
    if (number.empty()) return false;
    std::vector<std::uint64_t> own = dotted(number);
    own.resize(bound.number.size());
    const std::string& relation = bound.relation;
    if (relation == "!=") return own != bound.number;
    if (own == bound.number) return relation != "<" && relation != ">";
    return relation.starts_with(own < bound.number ? '<' : '>');
  });
}

bool Rule::holds_on(const Platform& platform) const {
  const auto allows = [](const std::vector<std::string>& globs, std::string text) {
    std::erase(text, ' ');
    return globs.empty() || std::ranges::any_of(globs, [&](std::string glob) {
             std::erase(glob, ' ');
             return glob_matches(glob + "*", text);
           });
  };
  return allows(transports, platform.transport) && allows(devices, platform.device) &&
         allows(libraries, platform.library) && version.holds(version_in(platform.library)) &&
         ranks.holds(std::to_string(platform.ranks));
}

bool matches(const std::string& pattern, const std::string& id, const Case& item) {
  return glob_matches(pattern, id) ||
         (!item.terms.scenario.empty() && glob_matches(pattern, item.terms.scenario));
}

std::vector<std::string> apply_profile(const Profile& profile, const Platform& platform,
                                       std::span<Case> cases) {
  std::vector<std::string> warnings;
  if (profile.empty()) return warnings;
  std::vector<std::string> ids;
  for (const Case& item : cases) ids.push_back(item.id());
  for (const Rule& rule : profile) {
    if (!rule.holds_on(platform)) continue;
    const auto apply_where = [&](auto chosen) {
      bool any = false;
      for (std::size_t i = 0; i < cases.size(); ++i) {
        const auto has = [&](DataType dtype) {
          return std::ranges::count(cases[i].dtypes(), dtype) > 0;
        };
        if (!chosen(i) || (!rule.dtypes.empty() && std::ranges::none_of(rule.dtypes, has)))
          continue;
        apply(rule, cases[i]);
        any = true;
      }
      return any;
    };
    if (rule.patterns.empty()) apply_where([](std::size_t /*i*/) { return true; });
    for (const std::string& pattern : rule.patterns) {
      if (apply_where([&](std::size_t i) { return matches(pattern, ids[i], cases[i]); })) continue;
      warnings.push_back(fmt::format("{}: {} matches no case", rule.origin, quote(pattern)));
    }
  }
  return warnings;
}

}  // namespace collbench
