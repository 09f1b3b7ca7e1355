#include "transports/nccl/algorithms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>

#include "base/errors.h"
#include "base/text.h"
#include "transports/descriptor.h"
#include "transports/launch/library_settings.h"

namespace collbench::nccl {
namespace {

constexpr auto kAlgorithmsByCollective = std::to_array<std::pair<Collective, std::string_view>>({
    {Collective::kAllReduce, "ring tree nvls nvls_tree collnet_direct collnet_chain"},
    {Collective::kAllGather, "ring pat nvls collnet_direct"},
    {Collective::kReduceScatter, "ring pat nvls collnet_direct"},
    {Collective::kBroadcast, "ring"},
    {Collective::kReduce, "ring"},
});

struct NameParts {
  explicit NameParts(const Algorithm& whole) {
    std::vector<std::string_view> parts = split(whole.name, ':');
    parts.resize(3);
    algorithm = parts[0];
    protocol = parts[1];
    ctas = parts[2];
  }

  /// The others have only the Simple protocol, and serve only some types, operators and machines.
  bool is_general() const { return algorithm == "ring" || algorithm == "tree"; }

  std::string algorithm;
  std::string protocol;
  std::string ctas;
};

std::string joined_up(std::string_view name) {
  std::string text(name);
  std::erase(text, '_');
  return text;
}

SettingsFile configuration_file(const SettingsRequest& request) {
  std::vector<Algorithm> chosen;
  for (const AlgorithmRule& rule : request.rules) {
    if (std::ranges::count(chosen, rule.algorithm) == 0) chosen.push_back(rule.algorithm);
  }
  SettingsFile file;
  if (!chosen.empty()) {
    file.environment = {{"NCCL_CONF_FILE", request.path}};
    file.caveats.emplace_back("NCCL applies each choice at every size and number of ranks");
  }
  for (const auto& [name, value] : variables_for(chosen))
    file.text += fmt::format("{}={}\n", name, value);
  // NCCL reads only one file of the user's, and the search ran with this one.
  const std::string users_path = parse_transport("nccl")->settings.files().front();
  std::string copied;
  std::ifstream users_file(users_path);
  for (std::string line; std::getline(users_file, line);) copied += line + "\n";
  if (!copied.empty()) file.text += "# Copied from your own file:\n" + copied;
  if (chosen.empty()) return file;
  file.caveats.push_back(fmt::format("NCCL reads this file in place of {}{}", users_path,
                                     copied.empty() ? "" : ", whose lines are copied into it"));
  return file;
}

SettingsFile plugin_table(const SettingsRequest& request) {
  SettingsFile file{
      "# collective,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks\n",
      {{"NCCL_TUNER_CONFIG_FILE", request.path},
       {"NCCL_TUNER_PLUGIN", std::filesystem::absolute(request.options.at(kTunerOption))}},
      {"the plugin cannot leave a call to NCCL, so each rule holds up to the next, and any other "
       "call runs as ring:simple"}};
  // 0 channels keeps NCCL's choice. The plugin gives 1 for -1, and to a call that matches no row.
  for (auto rule = request.rules.begin(); rule != request.rules.end(); ++rule) {
    auto [algorithm, ranks, first_bytes, last_bytes] = *rule;
    // A size between two rules would otherwise fall to the last rows.
    if (const auto next = rule + 1; next != request.rules.end() && next->ranks == ranks &&
                                    next->algorithm.collective == algorithm.collective)
      last_bytes = next->first_bytes - 1;
    const NameParts parts(algorithm);
    file.text += fmt::format("{},{},{},{},{},{},-1,{}\n", joined_up(name_of(algorithm.collective)),
                             first_bytes, last_bytes, parts.algorithm,
                             parts.protocol.empty() ? "simple" : parts.protocol,
                             ctas_of(algorithm).value_or(0), ranks);
  }
  for (const auto& [collective, names] : kAlgorithmsByCollective) {
    file.text += fmt::format("{},0,{},ring,simple,0,-1,-1\n", joined_up(name_of(collective)),
                             std::numeric_limits<std::int64_t>::max());
  }
  return file;
}

}  // namespace

std::vector<Algorithm> all_algorithms() {
  std::vector<Algorithm> all;
  for (const auto& [collective, names] : kAlgorithmsByCollective) {
    for (const std::string_view name : words_of(names)) {
      all.push_back({collective, std::string(name)});
      if (!NameParts(all.back()).is_general()) continue;
      for (const char* const rest : {"ll", "simple", "simple:4", "simple:32"})
        all.push_back({collective, fmt::format("{}:{}", name, rest)});
    }
  }
  return all;
}

void refuse_overriding_settings() {
  const LibrarySettings settings = library_settings();
  Words found;
  for (const std::string_view name :
       words_of("NCCL_ALGO NCCL_PROTO NCCL_MIN_CTAS NCCL_MAX_CTAS NCCL_MIN_NCHANNELS "
                "NCCL_MAX_NCHANNELS NCCL_MIN_NRINGS NCCL_MAX_NRINGS NCCL_TUNER_PLUGIN")) {
    const auto setting = settings.find(std::string(name));
    if (setting != settings.end() && setting->second != "none")
      found.push_back(fmt::format("{}={}", name, setting->second));
  }
  if (found.empty()) return;
  throw UsageError(
      "your own settings, in the environment or an nccl.conf, would override the algorithms that "
      "are forced; remove {}",
      fmt::format("{}", fmt::join(found, ", ")));
}

std::map<std::string, std::string> variables_for(std::span<const Algorithm> algorithms) {
  std::map<std::string, std::string> variables;
  for (const Algorithm& algorithm : algorithms) {
    const auto add = [&](const char* name, const std::string& value) {
      if (value.empty()) return;
      std::string& list = variables[name];
      list += fmt::format("{}{}:{}", list.empty() ? "" : ";",
                          joined_up(name_of(algorithm.collective)), joined_up(value));
    };
    const NameParts parts(algorithm);
    add("NCCL_ALGO", parts.algorithm);
    add("NCCL_PROTO", parts.protocol);
  }
  return variables;
}

std::optional<int> ctas_of(const Algorithm& algorithm) {
  const std::string ctas = NameParts(algorithm).ctas;
  return ctas.empty() ? std::nullopt : std::optional(std::stoi(ctas));
}

RuleScope scope_of(const Algorithm& algorithm, const AlgorithmControl::Options& options) {
  const NameParts parts(algorithm);
  // Under a configuration file, a call that its algorithm cannot serve fails, and a number of
  // CTAs would hold for every collective.
  if (!options.contains(kTunerOption))
    return parts.is_general() && parts.ctas.empty() ? RuleScope::kAll : RuleScope::kNone;
  // A row must name a protocol.
  return parts.is_general() && parts.protocol.empty() ? RuleScope::kNone : RuleScope::kEverySize;
}

SettingsFile settings_for(const SettingsRequest& request) {
  const bool needs_plugin = request.options.contains(kTunerOption) && !request.rules.empty();
  return needs_plugin ? plugin_table(request) : configuration_file(request);
}

}  // namespace collbench::nccl
