// Version 3 of nccl-tests' JSON, in which booleans are strings and the root is padded.

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/records/statistics.h"
#include "reports/records/verdict.h"
#include "reports/writers/nccl_tests/nccl_tests.h"

namespace collbench {
namespace {

using Json = nlohmann::ordered_json;

const char* truth(bool value) { return value ? "true" : "false"; }
double six_decimals(double value) { return std::round(value * 1e6) / 1e6; }

Json config_json(const PerfRun& run, const Setup& setup) {
  const bool multiplies = run.step_factor > 1;
  Json config = {
      {"nthreads", run.threads},
      {"ngpus", run.gpus},
      {"minimum_bytes", run.min_bytes},
      {"maximum_bytes", run.max_bytes},
      {multiplies ? "step_factor" : "step_bytes", multiplies ? run.step_factor : run.step_bytes},
      {"warmup_iters", run.warmup},
      {"iterations", run.iters},
      {"aggregated_iterations", run.aggregated},
      {"validation", run.checks},
      {"graph", run.graph_launches},
      {"blocking_collectives", truth(run.blocking != 0)},
      {"per_iter_timing", truth(false)},
      {"per_iter_skip", 0},
      {"parallel_init", truth(run.parallel_init)},
      {"devices", Json::array()}};
  const int each = run.threads * run.gpus;
  for (int rank = 0; rank < std::ssize(setup.ranks); rank += each) {
    const RankInfo& info = setup.ranks[rank];
    config["devices"].push_back({{"rank", rank},
                                 {"group", run.group_of(rank / each)},
                                 {"pid", info.pid},
                                 {"hostname", info.host.substr(0, info.host.find('.'))},
                                 {"device", info.gpu_index},
                                 {"device_hex", pci_text(info)},
                                 {"device_info", info.device}});
  }
  return config;
}

Json row_json(const PerfRun& run, const PerfRow& row) {
  const auto placement = [](const PerfRow::Placement& own) {
    return Json{{"time", six_decimals(own.figures.time_us.mean)},
                {"alg_bw", six_decimals(own.figures.algbw_gb_s)},
                {"bus_bw", six_decimals(own.figures.busbw_gb_s)},
                {"nwrong", own.wrong ? Json(static_cast<double>(*own.wrong)) : Json()}};
  };
  return {{"size", row.bytes},
          {"count", row.count},
          {"type", row.type},
          {"redop", row.op},
          {"root", fmt::format("{:6}", row.root)},
          {"out_of_place", placement(row.placements[0])},
          {"in_place", placement(row.placements[1])},
          {"actual_iterations", run.iters},
          {"experiment_name", ""}};
}

}  // namespace

Writer nccl_tests_json_writer(PerfRun run) {
  return [run = std::move(run), start = local_time_text()](const Report& report) {
    Json document = {{"version", 3},
                     {"start_time", start},
                     {"args", run.arguments},
                     {"env", Json::array()},
                     {"nccl_version", version_code(report.setup)},
                     {"config", config_json(run, report.setup)},
                     {"results", Json::array()}};
    for (const auto& [name, value] : report.setup.settings)
      document["env"].push_back(fmt::format("{}={}", name, value));
    for (std::size_t i = 1; i < report.results.size(); i += 2) {
      if (const auto row = perf_row(run, report.results[i - 1], report.results[i]))
        document["results"].push_back(row_json(run, *row));
    }
    if (has_footer(report)) {
      const std::optional<double> least = report.setup.least_mean_busbw;
      document["out_of_bounds"] = {{"count", failed_checks(report)},
                                   {"okay", truth(failed_checks(report) == 0)}};
      document["average_bus_bandwidth"] = {
          {"bandwidth", six_decimals(mean_busbw(report))},
          {"okay", least ? truth(mean_busbw(report) >= *least) : "unchecked"}};
    }
    document["errors"] = Json::array({report.verdict <= Verdict::kUnchecked ? "" : report.summary});
    document["end_time"] = local_time_text();
    return document.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  };
}

}  // namespace collbench
