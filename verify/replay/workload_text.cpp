#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "reports/records/json_text.h"
#include "reports/writers/cells.h"
#include "transports/call/send_matrix.h"
#include "transports/groups/groups.h"
#include "transports/groups/pairs.h"
#include "verify/replay/call_order.h"
#include "verify/replay/workload_file.h"

namespace collbench {
namespace {

/// JSON's strings are TOML's too, once every character past ASCII's printable ones is escaped.
std::string toml_string(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// `lines` is of safe characters only.
std::string toml_lines(const std::string& lines) {
  return std::ranges::count(lines, '\n') <= 1 ? fmt::format("\"{}\"", trim(lines))
                                              : fmt::format("\"\"\"\n{}\"\"\"", lines);
}

/// "ar1", "rs2".
Words names_of_calls(const Workload& workload) {
  std::map<std::string, int> counts;
  Words names;
  for (const WorkloadCall& call : workload.calls) {
    std::string initials;
    for (const std::string_view word : split(name_of(call.collective), '_'))
      initials += word.front();
    names.push_back(fmt::format("{}{}", initials, ++counts[initials]));
  }
  return names;
}

std::string operand_lines(const WorkloadCall& call) {
  if (call.tensors.empty()) return "";
  if (call.tensors.size() > 1) {
    Words tensors;
    for (const auto& [dtype, count] : call.tensors)
      tensors.push_back(
          fmt::format("\"{}:{}\"", size_text(count * size_of(dtype)), name_of(dtype)));
    return fmt::format("bytes = [{}]\n", fmt::join(tensors, ", "));
  }
  const auto [dtype, count] = call.tensors.front();
  const std::string type = fmt::format("dtype = \"{}\"\n", name_of(dtype));
  if (call.matrix.empty())
    return fmt::format("{}bytes = \"{}\"\n", type, size_text(count * size_of(dtype)));
  std::string rows = SendMatrix(call.matrix).text() + "\n";
  std::ranges::replace(rows, ';', '\n');
  return fmt::format("{}matrix = {}\n", type, toml_lines(rows));
}

std::string call_lines(const WorkloadCall& call, const std::string& name, const Words& groups) {
  std::string text = fmt::format("\n[[call]]\nname = \"{}\"\ncollective = \"{}\"\n{}", name,
                                 name_of(call.collective), operand_lines(call));
  const Traits& traits = traits_of(call.collective);
  if (traits.reduces && (call.op != Op::kSum || call.premultiplies))
    text += fmt::format("op = \"{}\"\n", call.premultiplies ? "premulsum" : name_of(call.op));
  if (traits.rooted != Rooted::kNo) text += fmt::format("root = {}\n", call.root);
  if (call.in_place && traits.has_data()) text += "placement = \"in\"\n";
  if (!groups[call.groups].empty()) text += fmt::format("groups = \"{}\"\n", groups[call.groups]);
  Pairing pairing;
  for (const auto& [source, target] : call.pairs) pairing.listed.push_back({source, target});
  return call.pairs.empty() ? text : fmt::format("{}pairs = \"{}\"\n", text, pairing.text());
}

std::string step_lines(const Workload& workload, const Words& names) {
  std::string text;
  const std::vector<std::span<const std::uint32_t>> steps = workload.steps();
  for (std::size_t first = 0, end = 0; first < steps.size(); first = end) {
    while (end < steps.size() && std::ranges::equal(steps[first], steps[end])) ++end;
    text += fmt::format("\n[[step]]\ncalls = {}\n",
                        toml_lines(wrapped("", order_text(steps[first], names))));
    if (end - first > 1) text += fmt::format("times = {}\n", end - first);
  }
  return text;
}

}  // namespace

std::string workload_text(const Workload& workload) {
  std::string text = fmt::format("format = \"{}\"\nranks = {}\n", kWorkloadFormat, workload.ranks);
  if (!workload.assumptions.empty()) {
    text += "assumptions = [\n";
    for (const std::string& sentence : workload.assumptions)
      text += fmt::format("  {},\n", toml_string(sentence));
    text += "]\n";
  }
  Words groups;
  std::string definitions;
  int named = 0;
  for (const SiblingGroups& own : workload.groups) {
    groups.push_back(own == whole_world(workload.ranks) ? "" : fmt::format("g{}", ++named));
    if (!groups.back().empty())
      definitions += fmt::format("{} = \"{}\"\n", groups.back(), grouping_text(own));
  }
  if (named > 0) text += "\n[groups]\n" + definitions;
  const Words names = names_of_calls(workload);
  for (std::size_t i = 0; i < names.size(); ++i)
    text += call_lines(workload.calls[i], names[i], groups);
  text += step_lines(workload, names);
  for (const NotReplayed& own : workload.not_replayed) {
    text += fmt::format("\n[[not_replayed]]\ncount = {}\nreason = {}\n", own.count,
                        toml_string(own.reason));
  }
  return text;
}

}  // namespace collbench
