#include "base/environment.h"

#include <unistd.h>

#include <string_view>

namespace collbench {

Environment Environment::read() {
  std::map<std::string, std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
      all.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return {std::move(all)};
}

std::optional<std::string> Environment::find(const std::string& name) const {
  const auto found = variables.find(name);
  if (found == variables.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

const Environment& environment() {
  static const Environment first = Environment::read();
  return first;
}

}  // namespace collbench
