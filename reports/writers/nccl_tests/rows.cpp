#include <fmt/chrono.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"
#include "reports/writers/nccl_tests/nccl_tests.h"

namespace collbench {
namespace {

PerfRow::Placement placement_of(const Result& result, bool shows_checks) {
  PerfRow::Placement placement{overall_figures(result), {}};
  // Every call is checked whatever -c says, and wrong data is never hidden.
  if (result.status == Status::kWrong) {
    std::uint64_t elements = 0;
    for (const DataError& error : result.errors) elements += error.wrong;
    placement.wrong = std::max(elements, result.calls_wrong);
  } else if (shows_checks && result.figures) {
    placement.wrong = 0;
  }
  return placement;
}

}  // namespace

std::optional<PerfRow> perf_row(const PerfRun& run, const Result& out, const Result& in) {
  if (out.bytes > 0 && !(out.figures && in.figures)) return std::nullopt;
  static const std::map<std::string, std::string> kNames = {
      {"float32", "float"},      {"float64", "double"},     {"float16", "half"},
      {"float8_e4m3", "f8e4m3"}, {"float8_e5m2", "f8e5m2"}, {"premulsum", "mulsum"}};
  const auto renamed = [&](const std::string& name) {
    return kNames.contains(name) ? kNames.at(name) : name;
  };
  return PerfRow{
      out.bytes,
      out.count,
      renamed(out.dtype),
      out.collective == "collective_permute" ? "sum" : renamed(out.op),
      out.root.value_or(-1),
      {placement_of(out, run.checks > 0), placement_of(in, run.checks > 0 && in.in_place)}};
}

int version_code(const Setup& setup) {
  if (!setup.transport_version.starts_with("NCCL ")) return 0;
  int code = 0;
  for (const std::string_view part :
       split(std::string_view(setup.transport_version).substr(5), '.'))
    code = 100 * code + static_cast<int>(parse_whole(part, "NCCL's version", 0, 99));
  return code;
}

std::string pci_text(const RankInfo& rank) {
  return rank.gpu_pci_address.empty()
             ? "0000:00:00"
             : rank.gpu_pci_address.substr(0, rank.gpu_pci_address.find('.'));
}

std::string local_time_text() {
  return fmt::format("{:%F %T}", fmt::localtime(std::time(nullptr)));
}

bool has_footer(const Report& report) {
  const bool has_ended = std::ranges::all_of(report.results, [](const Result& result) {
    return result.figures || result.status == Status::kSkipped;
  });
  const bool has_verdict = report.verdict <= Verdict::kUnchecked ||
                           report.verdict == Verdict::kSlow || report.verdict == Verdict::kWrong;
  return has_verdict && has_ended && report.results.size() == report.setup.cases_planned;
}

std::size_t failed_checks(const Report& report) {
  return std::ranges::count(report.results, Status::kWrong, &Result::status);
}

}  // namespace collbench
