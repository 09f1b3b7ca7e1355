#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/writers/formats.h"

namespace collbench {
namespace {

std::string list_text(const std::optional<std::vector<std::string>>& elements) {
  if (!elements) return "null";
  std::string text = "[";
  for (const std::string& element : *elements) {
    if (text.size() > 1) text += ", ";
    // JSON has no number for nan or inf.
    const bool is_number = element.find('n') == std::string::npos;
    text += is_number ? element : fmt::format("\"{}\"", element);
  }
  return text + "]";
}

}  // namespace

std::string dump_of(const Report& report) {
  std::vector<std::string> cases;
  for (const Result& result : report.results) {
    if (result.dump.empty()) continue;
    std::vector<std::string> ranks;
    ranks.reserve(result.dump.size());
    for (const RankDump& rank : result.dump) {
      ranks.push_back(fmt::format(R"(    {{"rank": {}, "input": {}, "output": {}}})", rank.rank,
                                  list_text(rank.input), list_text(rank.output)));
    }
    cases.push_back(fmt::format("\n  {{\"id\": \"{}\", \"ranks\": [\n{}]}}", result.id,
                                fmt::join(ranks, ",\n")));
  }
  return fmt::format("{{\"cases\": [{}\n]}}\n", fmt::join(cases, ","));
}

}  // namespace collbench
