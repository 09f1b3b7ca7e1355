#include "transports/launch/library_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>

#include "base/environment.h"
#include "base/hash.h"

namespace collbench {
namespace {

constexpr std::string_view kVisibleGpus = "CUDA_VISIBLE_DEVICES";

/// Whether some transport lists the name among its settings of this kind.
bool is_listed(std::string_view name, std::string_view SettingNames::*kind) {
  return std::ranges::any_of(transports(), [&](const TransportDescriptor* transport) {
    return std::ranges::any_of(words_of(transport->settings.*kind),
                               [&](auto prefix) { return name.starts_with(prefix); });
  });
}

bool is_recorded(std::string name) {
  const bool is_setting =
      name.starts_with(kVisibleGpus) || is_listed(name, &SettingNames::recorded);
  if (!is_setting || is_listed(name, &SettingNames::never_recorded)) return false;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  constexpr std::array kSecrets = {"TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY"};
  return std::ranges::none_of(kSecrets, [&](auto word) { return name.find(word) != name.npos; });
}

bool differs_by_design(const std::string& name) {
  return name.starts_with(kVisibleGpus) || is_listed(name, &SettingNames::of_launcher) ||
         is_listed(name, &SettingNames::per_process);
}

/// The processes that have each value of a setting.
std::map<std::optional<std::string>, std::vector<int>> holders_of(
    const std::string& name, std::span<const LibrarySettings> processes) {
  std::map<std::optional<std::string>, std::vector<int>> holders;
  for (int process = 0; process < std::ssize(processes); ++process) {
    const auto found = processes[process].find(name);
    holders[found == processes[process].end() ? std::nullopt : std::optional(found->second)]
        .push_back(process);
  }
  return holders;
}

}  // namespace

Words settings_files() {
  Words files;
  for (const TransportDescriptor* transport : transports())
    std::ranges::move(transport->settings.files(), std::back_inserter(files));
  return files;
}

LibrarySettings library_settings() {
  LibrarySettings settings;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (is_recorded(std::string(trim(name)))) settings.emplace(trim(name), trim(value));
  };
  for (const auto& [name, value] : Environment::read().variables) add(name, value);
  for (const std::string& file : settings_files()) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
      if (const std::size_t equals = line.find('='); equals != std::string::npos)
        add(line.substr(0, equals), line.substr(equals + 1));
    }
  }
  return settings;
}

std::string rules_digest(const TransportDescriptor& transport, const LibrarySettings& settings) {
  const auto path = settings.find(std::string(transport.settings.rules_file));
  std::error_code unknown;
  std::ifstream file;
  if (path != settings.end() && std::filesystem::is_regular_file(path->second, unknown))
    file.open(path->second);
  if (!file.is_open()) return "none that it can read";
  std::uint64_t digest = 0;
  for (char letter = 0; file.get(letter);) digest = derive(digest, std::string_view(&letter, 1));
  return fmt::format("one with checksum {:08x}", digest >> 32);
}

std::string difference_warning(std::string_view subject,
                               const std::map<std::string, std::vector<int>>& ranks_by_value) {
  Words parts;
  for (const auto& [value, ranks] : ranks_by_value)
    parts.push_back(fmt::format("{} on {}", value, numbered("rank", ranks)));
  return fmt::format("{} differs between ranks: {}", subject, listed(parts));
}

std::vector<std::string> settings_warnings(std::span<const LibrarySettings> processes,
                                           int ranks_per_process) {
  std::set<std::string> names;
  for (const LibrarySettings& settings : processes) {
    for (const auto& setting : settings) names.insert(setting.first);
  }
  std::vector<std::string> warnings;
  for (const std::string& name : names) {
    const auto holders = holders_of(name, processes);
    if (holders.size() == 1 || differs_by_design(name)) continue;
    std::map<std::string, std::vector<int>> ranks_by_value;
    for (const auto& [value, holding] : holders) {
      std::vector<int>& ranks = ranks_by_value[value ? quote(*value) : "unset"];
      for (const int process : holding) {
        for (int own = 0; own < ranks_per_process; ++own)
          ranks.push_back(process * ranks_per_process + own);
      }
    }
    warnings.push_back(difference_warning(name, ranks_by_value));
  }
  return warnings;
}

std::string settings_prefix(std::span<const LibrarySettings> processes) {
  std::string words;
  for (const auto& [name, value] : processes.front()) {
    if (is_listed(name, &SettingNames::of_launcher) ||
        (differs_by_design(name) && holders_of(name, processes).size() > 1))
      continue;
    words += shell_word(fmt::format("{}={}", name, value)) + " ";
  }
  return words.empty() ? "" : "env " + words;
}

}  // namespace collbench
