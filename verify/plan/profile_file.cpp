
#include <array>
#include <cstdlib>

#include "base/names.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "transports/descriptor.h"
#include "verify/plan/profile.h"

namespace collbench {
namespace {

constexpr auto kKinds = std::to_array<Spelling>({{"unsupported"},
                                                 {"skip", "disable disabled"},
                                                 {"expect_failure", "expected_failure xfail"},
                                                 {"tolerance"}});

enum class Key : std::uint8_t {
  kCases,
  kDtypes,
  kReason,
  kRelative,
  kErrorKinds,
  kTransport,
  kDevice,
  kLibrary,
  kVersion,
  kRanks
};
constexpr auto kKeys = std::to_array<Spelling>({{"cases", "case pattern patterns"},
                                                {"dtypes", "dtype"},
                                                {"reason"},
                                                {"relative", "rtol"},
                                                {"kinds", "kind"},
                                                {"transport"},
                                                {"device"},
                                                {"library"},
                                                {"version"},
                                                {"ranks"}});

double parse_tolerance(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (*end == '\0' && value > 0 && value <= 0.25) return value;
  throw UsageError("relative must be a number above 0 and at most 0.25, not {}", quote(text));
}

void read_key(const TomlEntry& entry, Rule& rule) {
  const auto key = parse_name<Key>(kKeys, entry.key, "key");
  const bool takes_one =
      key == Key::kReason || key == Key::kRelative || key == Key::kVersion || key == Key::kRanks;
  if (entry.values.empty() || entry.values.front().empty() ||
      (takes_one && entry.values.size() > 1)) {
    throw UsageError("{} needs {}", entry.key,
                     takes_one ? "one value" : "a value or a list of values");
  }
  if (key == Key::kRelative && rule.kind != Rule::Kind::kTolerance)
    throw UsageError("relative belongs in [[tolerance]]");
  if (key == Key::kErrorKinds && rule.kind != Rule::Kind::kExpectFailure)
    throw UsageError("kinds belongs in [[expect_failure]]");
  for (const std::string& value : entry.values) {
    // clang-format off
    switch (key) {
      case Key::kCases: rule.patterns.push_back(value); break;
      case Key::kDtypes: rule.dtypes.push_back(parse_value<DataType>(value)); break;
      case Key::kReason: rule.reason = value; break;
      case Key::kRelative: rule.tolerance = parse_tolerance(value); break;
      case Key::kErrorKinds: rule.kinds.push_back(parse_value<ErrorKind>(value)); break;
      case Key::kTransport: rule.transports.emplace_back(name_of(parse_transport(value))); break;
      case Key::kDevice: rule.devices.emplace_back(name_of(parse_value<DeviceKind>(value))); break;
      case Key::kLibrary: rule.libraries.push_back(value); break;
      case Key::kVersion: rule.version = Range(value); break;
      case Key::kRanks: rule.ranks = Range(value); break;
    }
    // clang-format on
  }
}

std::string_view missing_from(const Rule& rule) {
  if (rule.kind == Rule::Kind::kTolerance) return rule.tolerance > 0 ? "" : "relative";
  if (rule.kind == Rule::Kind::kUnsupported) return rule.dtypes.empty() ? "dtypes" : "";
  if (rule.patterns.empty()) return "cases";
  return rule.reason.empty() ? "a reason" : "";
}

Rule read_rule(const TomlEntry& heading, Rule::Kind kind, const std::vector<TomlEntry>& table) {
  Rule rule{kind, table.empty() ? heading.origin : table.front().origin};
  for (const TomlEntry& entry : table) {
    const std::size_t patterns = rule.patterns.size();
    entry.at_line([&] { read_key(entry, rule); });
    if (rule.patterns.size() > patterns) rule.origin = entry.origin;
  }
  if (const std::string_view missing = missing_from(rule); !missing.empty())
    throw UsageError("{}: this [[{}]] needs {}", rule.origin, heading.key, missing);
  if (rule.reason.empty()) rule.reason = "the profile lists this dtype as unsupported";
  return rule;
}

}  // namespace

Profile read_profile(const std::string& path) {
  Profile profile;
  for (const TomlEntry& entry : read_toml(path)) {
    const auto kind =
        entry.at_line([&] { return parse_name<Rule::Kind>(kKinds, entry.key, "section"); });
    if (!entry.values.empty()) {
      throw UsageError("{}: write {} as a section, [[{}]]", entry.origin, entry.key,
                       kKinds.at(static_cast<std::size_t>(kind)).name);
    }
    for (const std::vector<TomlEntry>& table : entry.tables)
      profile.push_back(read_rule(entry, kind, table));
  }
  return profile;
}

}  // namespace collbench
