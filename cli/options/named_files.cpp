#include "cli/options/named_files.h"

#include <array>
#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "reports/live/publisher.h"
#include "transports/launch/library_settings.h"

namespace collbench {
namespace {

std::string_view non_empty_path(std::string_view option, std::string_view path) {
  if (path.empty()) throw UsageError("the path for {} is empty", option);
  return path;
}

bool is_elf_file(const std::string& path) {
  std::error_code unknown;
  const std::filesystem::path file = std::filesystem::weakly_canonical(path, unknown);
  std::array<char, 4> start{};
  if (is_regular_file(file, unknown)) std::ifstream(file).read(start.data(), start.size());
  return start == std::array{'\x7f', 'E', 'L', 'F'};
}

}  // namespace

void NamedFiles::add_input(std::string_view option, std::string_view path) {
  inputs_.emplace_back(non_empty_path(option, path));
}

void NamedFiles::add_output(std::string_view option, std::string_view path) {
  outputs_.emplace_back(non_empty_path(option, path));
}

Syntax NamedFiles::recording(Syntax syntax) {
  for (OptionGroup& group : syntax.groups) {
    for (Option& option : group.options) {
      if (option.value != "FILE" && option.value != "PATH" && option.value != "DIR") continue;
      option.apply = [this, plain = option](const Words& paths) {
        for (const std::string& path : paths)
          plain.is_output ? add_output(plain.names, path) : add_input(plain.names, path);
        plain.apply(paths);
      };
    }
  }
  return syntax;
}

void NamedFiles::refuse_overlap() const {
  refuse_overwriting(outputs_, inputs_);
  refuse_overwriting(outputs_, settings_files());
  // Which file a library comes from is known only once it is loaded, after outputs are claimed.
  for (const std::string& path : outputs_) {
    if (path != "-" && is_elf_file(path))
      throw UsageError(path + " is a library or a program, and no output may replace one");
  }
}

}  // namespace collbench
