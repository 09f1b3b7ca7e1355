#include "reports/records/report.h"

#include <fmt/format.h>

namespace collbench {

std::string id_of(const Result& result) {
  const char* const placement = result.dtype == "none" ? "none" : result.in_place ? "in" : "out";
  std::string id = fmt::format("{}/{}/{}/{}/{}", result.collective, result.dtype, result.op,
                               result.bytes, placement);
  for (const auto& [key, value] : result.qualifiers) id += fmt::format("/{}={}", key, value);
  return id;
}

std::set<std::string> hosts_of(const Setup& setup) {
  std::set<std::string> hosts;
  for (const RankInfo& rank : setup.ranks) hosts.insert(rank.host);
  return hosts;
}

std::string tool_of(const Setup& setup) {
  return setup.imported_from.empty() ? "collbench " + setup.version : setup.imported_from;
}

bool is_sweep(const Report& report) {
  return !report.comparison && !report.soak && !report.health && !report.history &&
         !report.scaling && !report.tuning;
}

void add_labels(Setup& setup, const Labels& labels) {
  for (const auto& [key, value] : labels) setup.labels[key] = value;
}

std::string labels_text(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, value);
  return text;
}

}  // namespace collbench
