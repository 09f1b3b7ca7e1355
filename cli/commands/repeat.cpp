#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/run_options.h"
#include "verify/gate/gate.h"

namespace collbench {

int repeat_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench repeat N --out DIR -- CMD

Launches a collbench command line N times and keeps the reports, as one side for 'collbench compare'.
It stops at a launch that fails. CMD is its words, or one quoted line for a shell.

Examples:
  collbench repeat 20 --out baseline -- mpirun -np 8 collbench all_reduce --sizes 1K:1G:x32
)";
  const auto dashes = std::ranges::find(arguments, "--");
  std::string folder;
  Labels labels;
  const Syntax syntax{
      kHelp,
      {{"Output",
        {{"--out", "DIR", "A new or empty folder", last([&](auto text) { folder = text; })},
         label_option(labels)}}},
      "N"};
  const std::optional<std::string> times = parse_command_line(syntax, {arguments.begin(), dashes});
  if (!times || folder.empty() || arguments.end() - dashes < 2)
    throw UsageError("write 'collbench repeat N --out DIR -- CMD'");
  const std::uint64_t count = parse_whole(*times, "the number of launches", 1, 9999);
  std::string command = arguments.end() - dashes == 2 ? arguments.back() : "env";
  for (auto word = dashes + 1; arguments.end() - dashes > 2 && word != arguments.end(); ++word)
    command += " " + shell_word(*word);
  return repeat_launches(command, folder, count, labels);
}

}  // namespace collbench
