#include "verify/tune/settings_writer.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/output_file.h"
#include "base/version.h"

namespace collbench {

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
  std::string text =
      fmt::format("# Written by collbench {} for {}.\n", collbench_version(), library);
  if (tuning.rules.empty()) {
    text += "# No algorithm was shown to beat the default, so there are no rules.\n";
  } else if (tuning.launch_pairs == 0) {
    text += "# No fresh launches have confirmed these rules.\n";
  }
  for (const std::string& caveat : settings.caveats) text += fmt::format("# Note: {}.\n", caveat);
  OutputFile(path).write(text + settings.text);
  tuning.file = request.path;
  tuning.environment = settings.environment;
  tuning.caveats = settings.caveats;
}

}  // namespace collbench
