#include "reports/writers/winners.h"

#include <fmt/format.h>

#include "base/text.h"

namespace collbench {
namespace {

std::string winner_text(const Tuning::Size& size) {
  return size.algorithm.empty() ? "default" : size.algorithm;
}

std::string confirmed_speedup_text(const Tuning::Size& size) {
  return size.algorithm.empty() ? "-" : ratio_text(size.speedup);
}

std::string export_line(const std::string& name, const std::string& value) {
  return fmt::format("export {}={}", name, shell_word(value));
}

}  // namespace

std::vector<TextTable> tuning_tables(const Tuning& tuning) {
  TextTable winners{
      "The winner at each size",
      {"Collective", "Ranks", "Size", "Default us", "Winner us", "Confirmed speed-up", "Winner"}};
  for (const Tuning::Size& size : tuning.sizes) {
    winners.rows.push_back({size.collective, std::to_string(size.ranks), size_text(size.bytes),
                            figure_text(size.default_us), figure_text(size.time_us),
                            confirmed_speedup_text(size), winner_text(size)});
  }
  TextTable rules{"Rules", {"Collective", "Ranks", "From", "To", "Algorithm"}};
  for (const auto& [collective, ranks, first, last, algorithm] : tuning.rules)
    rules.rows.push_back(
        {collective, std::to_string(ranks), size_text(first), size_text(last), algorithm});
  TextTable use{"To use the file", {"Kind", "Text"}};
  for (const auto& [name, value] : tuning.environment)
    use.rows.push_back({"variable", export_line(name, value)});
  for (const std::string& caveat : tuning.caveats) use.rows.push_back({"note", caveat});
  TextTable rejected{"Rejected", {"Algorithm", "Reason"}};
  for (const Tuning::Rejection& own : tuning.rejected)
    rejected.rows.push_back({own.collective + " " + own.algorithm, own.reason});
  return {winners, rules, use, rejected};
}

std::string tuning_lines(const Tuning& tuning) {
  constexpr std::string_view kColumns = "{:<18} {:>6} {:>11} {:>11} {:>11} {:>10}  {}\n";
  std::string text;
  if (!tuning.sizes.empty()) {
    text = fmt::format(kColumns, "# collective", "ranks", "bytes", "default us", "winner us",
                       "confirmed", "winner");
  }
  for (const Tuning::Size& size : tuning.sizes) {
    text +=
        fmt::format(kColumns, size.collective, size.ranks, size.bytes, figure_text(size.default_us),
                    figure_text(size.time_us), confirmed_speedup_text(size), winner_text(size));
  }
  for (const auto& [collective, algorithm, reason, repeat] : tuning.rejected) {
    text += wrapped("", fmt::format("rejected {} for {}: {}", algorithm, collective, reason));
    if (!repeat.empty()) text += fmt::format("    repeat with:\n    {}\n", repeat);
  }
  for (const std::string& caveat : tuning.caveats) text += wrapped("# ", "note: " + caveat);
  if (!tuning.environment.empty())
    text += fmt::format("# to use {}, set these for every rank:\n", tuning.file);
  for (const auto& [name, value] : tuning.environment) text += export_line(name, value) + "\n";
  return text;
}

}  // namespace collbench
