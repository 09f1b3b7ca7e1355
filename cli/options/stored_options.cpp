#include "cli/options/stored_options.h"

#include "base/quantities.h"
#include "base/text.h"
#include "cli/options/config.h"
#include "cli/options/run_options.h"

namespace collbench {

OptionGroup hint_options(Hints& hints) {
  return {"For logs that do not say",
          {with_choices(names_of<Collective>(),
                        {"--collective", "NAME", "The collective that ran", last([&](auto text) {
                           hints.collective = parse_value<Collective>(text);
                         })}),
           {"--ranks", "N", "The number of ranks",
            last([&](auto text) { hints.ranks = parse_whole(text, "--ranks", 1, kMostRanks); })}}};
}

Option tolerance_option(std::vector<SizeTolerance>& tolerances) {
  const auto add = [&](const Words& occurrences) {
    for (const std::string_view text : items_of(occurrences)) {
      const auto [sizes, value] = ForSizes(text, "--tolerance");
      tolerances.push_back({sizes, parse_percent(value, "--tolerance")});
    }
  };
  return {"--tolerance", "LIST",
          "How much slower is a regression (default 10%); by size, as in\n20%,1M:1G=5%", add};
}

OptionGroup criteria_options(Criteria& criteria) {
  const auto allow = [&](const Words& occurrences) {
    for (const std::string_view word : items_of(occurrences)) {
      for (const Aspect aspect :
           same_name(word, "all") ? all_values<Aspect>() : std::vector{parse_value<Aspect>(word)})
        criteria.allowed.insert(aspect);
    }
  };
  return {"Judging",
          {tolerance_option(criteria.tolerances),
           with_choices(
               names_of<Aspect>("all"),
               {"--allow", "LIST",
                "Compare despite unlike ranks, transport, timing, calls (in a\nsample), device, "
                "workload (mapped or shrunk), or all",
                allow}),
           config_option()}};
}

OptionGroup format_options(std::vector<OutputRequest>& outputs, Labels& labels) {
  OptionGroup group{"Output", {label_option(labels)}};
  for (const OutputFormat& format : output_formats()) {
    if (!format.needs_buffers) group.options.push_back(output_option(format, outputs));
  }
  return group;
}

}  // namespace collbench
