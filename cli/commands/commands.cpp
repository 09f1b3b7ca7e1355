#include "cli/commands/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/names.h"
#include "base/text.h"
#include "base/version.h"
#include "verify/job/job.h"

namespace collbench {
namespace {

struct Command {
  std::string_view name;
  int (*run)(const Words&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"verify", verify_command},
    {"health", health_command},
    {"replay", replay_command},
    {"tune", tune_command},
    {"gate", gate_command},
    {"compare", compare_command},
    {"history", history_command},
    {"repeat", repeat_command},
    {"import", import_command},
    {"report", report_command},
    {"nccl-tests", nccl_tests_command},
    {"reshard", reshard_command},
    {"selftest", selftest_command},
    {"info", info_command},
    {"kernels", kernels_command},
});

/// A first word that is no collective may be a misspelt command.
void suggest_command(const std::string& word) {
  Words names = {"all"};
  for (const Collective collective : all_values<Collective>())
    names.emplace_back(name_of(collective));
  for (const Command& command : kCommands) names.emplace_back(command.name);
  const std::string nearest = nearest_name(word, names);
  if (word.starts_with('-') || std::ranges::count(kCommands, nearest, &Command::name) == 0) return;
  throw UsageError("unknown command {}; did you mean '{}'?", quote(word), nearest);
}

std::vector<NamedHelp> all_help() {
  std::vector<NamedHelp> all;
  const auto add = [&](const Command& command) {
    try {
      command.run({std::string(command.name), "--help"});
    } catch (const CommandHelp& help) {
      all.push_back({std::string(command.name), help});
    }
  };
  add({"", bench_command});
  std::ranges::for_each(kCommands, add);
  return all;
}

int print_once(const std::string& text) {
  if (find_launcher().process == 0) fmt::print("{}", text);
  return 0;
}

int dispatch(const Words& arguments) {
  if (arguments.empty())
    throw UsageError("name a collective, as in 'collbench all_reduce'; see --help");
  if (std::ranges::count(arguments, "--version") > 0)
    return print_once(fmt::format("collbench {}\n", collbench_version()));
  if (arguments == Words{"help", "--man"}) return print_once(man_page(all_help()));
  if (arguments == Words{"help", "--completion"}) return print_once(bash_completion(all_help()));
  if (arguments.front() == "help") {
    const bool has_topic = arguments.size() > 1 && arguments[1] != "help";
    return dispatch(has_topic ? Words{arguments[1], "--help"} : Words{"--help"});
  }
  for (const Command& command : kCommands) {
    if (same_name(arguments.front(), command.name)) return command.run(arguments);
  }
  suggest_command(arguments.front());
  return bench_command(arguments);
}

}  // namespace

int run_command(const Words& arguments) {
  try {
    try {
      return dispatch(arguments);
    } catch (const CommandHelp& help) {
      return print_once(help_text(help));
    }
  } catch (const std::exception& error) {
    return refuse(error);
  }
}

}  // namespace collbench
