#include "verify/tune/settings_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "base/output_file.h"
#include "base/version.h"
#include "transports/launch/library_settings.h"

namespace collbench {
namespace {

constexpr std::string_view kSignature = "# Written by collbench ";

/// As in Open MPI's parameter files, those of its --tune, and an nccl.conf.
bool is_setting_line(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  if (!words.empty() && (words[0] == "--mca" || words[0] == "-mca" || words[0] == "-x"))
    return true;
  const std::size_t equals = line.find('=');
  const std::string_view name = trim(line.substr(0, equals));
  return equals != std::string_view::npos && !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

bool names_file(std::string text, const std::string& path) {
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",:='\"").find(c) != std::string_view::npos; },
      ' ');
  return std::ranges::any_of(words_of(text), [&](std::string_view word) {
    std::error_code missing;
    return std::filesystem::equivalent(word, path, missing);
  });
}

}  // namespace

void require_replaceable(const std::string& path, const std::string& launcher) {
  std::ifstream file(path);
  bool has_settings = path.ends_with("mca-params.conf");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kSignature) && !has_settings) return;
    has_settings |= is_setting_line(line);
  }
  const auto refuse = [&](const std::string& why) {
    throw UsageError("--out would replace {}, which {}; name another file", path, why);
  };
  if (has_settings) refuse("holds settings that tune did not write");
  if (names_file(launcher, path)) refuse("--launcher names");
  for (const auto& [name, value] : library_settings()) {
    if (names_file(value, path)) refuse(name + " names");
  }
}

ScopeOf SettingsWriter::scope() const {
  return [this](const Algorithm& own) { return transport->algorithms->scope(own, options); };
}

void SettingsWriter::write(Tuning& tuning, const std::string& path) const {
  SettingsRequest request{std::filesystem::absolute(path), {}, spans_hosts, options};
  for (const auto& [collective, ranks, first_bytes, last_bytes, algorithm] : tuning.rules) {
    request.rules.push_back(
        {{parse_value<Collective>(collective), algorithm}, ranks, first_bytes, last_bytes});
  }
  const SettingsFile settings = transport->algorithms->settings(request);
  std::string text = fmt::format("{}{} for {}.\n", kSignature, collbench_version(), library);
  if (tuning.rules.empty()) {
    text += "# No algorithm was shown to beat the default, so there are no rules.\n";
  } else if (tuning.launch_pairs == 0) {
    text += "# No fresh launches have confirmed these rules.\n";
  }
  Words caveats = tuning.caveats;
  caveats.insert(caveats.end(), settings.caveats.begin(), settings.caveats.end());
  for (std::string caveat : caveats) {
    // A profile's reason may have several lines, and the library would read all but the first.
    std::ranges::replace(caveat, '\n', ' ');
    text += fmt::format("# Note: {}.\n", caveat);
  }
  OutputFile(path).write(text + settings.text);
  tuning.file = request.path;
  tuning.environment = settings.environment;
  tuning.caveats = caveats;
}

}  // namespace collbench
