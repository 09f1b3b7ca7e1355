#include "base/dates.h"
#include "base/errors.h"
#include "cli/commands/commands.h"
#include "cli/options/config.h"
#include "cli/options/stored_options.h"
#include "verify/stored/stored_history.h"

namespace collbench {

int history_command(const Words& arguments) {
  constexpr const char* kHelp = R"(Usage: collbench history PATH... [OPTIONS]

Puts reports, logs and folders of them in order of time, and shows each case's level and each
lasting change, with its date, its labels and what differs in the set-up. It exits 5 while a case is
slower than it once was, 3, 4 or 1 if the newest run failed, and 6 if it cannot tell.

Examples:
  collbench history nightly/ --tolerance 5% --html history.html
  collbench history nightly/ old-logs/ --since 2026-03-01 --markdown history.md

Everyday options: --tolerance --since --html --markdown
)";
  HistoryOptions options;
  const OptionGroup judging{
      "Judging",
      {tolerance_option(options.criteria.tolerances),
       {"--since", "DATE", "Accept the changes up to the first run from then on",
        last([&](auto text) { options.criteria.since = parse_date(text, "--since"); })},
       config_option()}};
  OptionGroup hints = hint_options(options.hints);
  hints.options.push_back({"--date", "DATE", "When it ran, if one file has no date",
                           last([&](auto text) { options.date = parse_date(text, "--date"); })});
  OptionGroup outputs = format_options(options.outputs, options.labels);
  std::erase_if(outputs.options, [](const Option& option) {
    return option.names == "--gbench" || option.names == "--prometheus" ||
           option.names == "--bad-hosts";
  });
  const Words paths = parse_with_operands({kHelp, {judging, hints, outputs}}, arguments);
  if (paths.empty()) throw UsageError("history needs reports, logs or a folder of them");
  return publish_history(paths, options);
}

}  // namespace collbench
