#pragma once

#include <unistd.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace collbench {

/// A process's environment variables.
struct Environment {
  /// As they are now, with any that a library has set.
  static Environment read() {
    std::map<std::string, std::string> all;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
        all.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return {std::move(all)};
  }

  /// For launchers' and libraries' variables. An empty one counts as unset.
  std::optional<std::string> find(const std::string& name) const {
    const auto found = variables.find(name);
    if (found == variables.end() || found->second.empty()) return std::nullopt;
    return found->second;
  }

  std::map<std::string, std::string> variables;

  /// Ignore any launcher, and start ranks as if there were none.
  bool is_alone = find("COLLBENCH_ALONE") == "1";
  /// Where rank 0 listens for the others, and the secret that they must show.
  std::optional<std::string> port = find("COLLBENCH_PORT");
  std::optional<std::string> token = find("COLLBENCH_TOKEN");
  /// For the command line of nccl-tests, which has no option for it.
  std::optional<std::string> transport = find("COLLBENCH_TRANSPORT");
  /// Set under a launcher that collbench started: where the ranks leave their verdict for it.
  std::optional<std::string> supervisor_folder = find(kSupervisorVariable);
  std::string temporary_folder = find("TMPDIR").value_or("/tmp");

  static constexpr const char* kSupervisorVariable = "COLLBENCH_SUPERVISED";
};

/// The one that the process began with.
inline const Environment& environment() {
  static const Environment first = Environment::read();
  return first;
}

}  // namespace collbench
