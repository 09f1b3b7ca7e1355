#include "reports/writers/nccl_tests.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "reports/records/json_text.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

struct PerfRow {
  struct Placement {
    Figures figures;
    std::optional<std::uint64_t> wrong;  ///< Empty for N/A.
  };

  std::uint64_t bytes;
  std::uint64_t count;
  std::string type;
  std::string op;
  int root;
  std::array<Placement, 2> placements;
};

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

/// Empty for a case that could not run.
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

/// NCCL's number for its version; 0 for another library.
int version_code(const Setup& setup) {
  if (!setup.transport_version.starts_with("NCCL ")) return 0;
  int code = 0;
  for (const std::string_view part :
       split(std::string_view(setup.transport_version).substr(5), '.'))
    code = 100 * code + static_cast<int>(parse_whole(part, "NCCL's version", 0, 99));
  return code;
}

std::string short_host(const RankInfo& rank) { return rank.host.substr(0, rank.host.find('.')); }

std::string pci_text(const RankInfo& rank) {
  return rank.gpu_pci_address.empty()
             ? "0000:00:00"
             : rank.gpu_pci_address.substr(0, rank.gpu_pci_address.find('.'));
}

/// "2025-01-02 03:04:05".
std::string local_time_text() {
  return fmt::format("{:%F %T}", fmt::localtime(std::time(nullptr)));
}

/// Whether every case ran, which is when there is a footer.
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

std::string fitted(double value, std::size_t width) {
  for (const int decimals : {2, 1, 0}) {
    if (std::string text = fmt::format("{:{}.{}f}", value, width, decimals); text.size() <= width)
      return text;
  }
  return fmt::format("{:{}.{}e}", value, width, width >= 7 ? 1 : 0);
}

/// Some scripts take any word after " on " for a host to drain.
std::string harmless(std::string text) {
  for (const auto& [phrase, other] : {std::pair(" on ", " at "),
                                      {"bandwidth", "rate"},
                                      {"FAILED", "failed"},
                                      {"\n", " "},
                                      {"pass --device cpu", "set COLLBENCH_TRANSPORT=local"},
                                      {", or --share-gpu to check results only", ""}}) {
    for (std::size_t at = 0; (at = text.find(phrase, at)) != std::string::npos;)
      text.replace(at, std::string_view(phrase).size(), other);
  }
  return text;
}

/// Scripts search this text for phrases and count its fields, so it holds nothing else before the
/// footer, and what follows avoids their phrases.
class PerfView final : public View {
 public:
  explicit PerfView(PerfRun run) : run_(std::move(run)) {}

  bool fails_aside() const override { return false; }

  std::string heading(const Setup& setup) override {
    const bool multiplies = run_.step_factor > 1;
    std::string text = fmt::format(
        "# nccl-tests version 2.19.6 nccl-headers={0} nccl-library={0}\n# Collective test "
        "starting: {1}\n",
        version_code(setup), run_.program);
    text += fmt::format(
        "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: {} agg "
        "iters: {} validation: {} graph: {} unalign: {}\n",
        run_.threads, run_.gpus, run_.min_bytes, run_.max_bytes,
        multiplies ? run_.step_factor : run_.step_bytes, multiplies ? "factor" : "bytes",
        run_.warmup, run_.iters, run_.aggregated, run_.checks, run_.graph_launches, run_.unalign);
    if (run_.blocking != 0)
      text += "# Blocking Enabled: wait and barrier after each call; the barrier is not timed\n";
    text += "#\n# Using devices\n";
    for (int rank = 0; rank < std::ssize(setup.ranks); ++rank) {
      const RankInfo& info = setup.ranks[rank];
      text += fmt::format("#  Rank {:2} Group {:2} Pid {:6} on {:>10} device {:2} [{}] {}\n", rank,
                          run_.group_of(rank / (run_.threads * run_.gpus)), info.pid,
                          short_host(info), info.gpu_index, pci_text(info), info.device);
    }
    constexpr std::string_view kColumns =
        "# {0:>10}  {1:>12}  {2:>8}  {3:>6}  {4:>6}  {5:>7}  {6:>6}  {7:>6}  {8:>6}  {5:>7}  "
        "{6:>6}  {7:>6}  {8:>6} {9:>{10}}\n";
    const int stamp = run_.timestamps ? 19 : 0;
    return text + fmt::format("#\n#{:62}out-of-place{:23}in-place{:10}\n", "", "", "") +
           fmt::format(kColumns, "size", "count", "type", "redop", "root", "time", "algbw", "busbw",
                       "#wrong", run_.timestamps ? "timestamp" : "", stamp) +
           fmt::format(kColumns, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "",
                       "", stamp);
  }

  std::string rows(const Result& result) override {
    if (result.status == Status::kSkipped && result.bytes > 0) skips_.insert(result.reason);
    if (!out_) {
      out_ = result;
      return "";
    }
    const std::optional<PerfRow> row = perf_row(run_, *out_, result);
    out_.reset();
    if (!row) return "";
    std::string text = fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}", row->bytes, row->count,
                                   row->type, row->op, row->root);
    for (const auto& [figures, wrong] : row->placements) {
      text += fmt::format("  {}  {}  {}  {}", fitted(figures.time_us.mean, 7),
                          fitted(figures.algbw_gb_s, 6), fitted(figures.busbw_gb_s, 6),
                          wrong ? fmt::format("{:6g}", static_cast<double>(*wrong)) : "  N/A");
    }
    return text + (run_.timestamps ? fmt::format("{:>21}\n", local_time_text()) : "\n");
  }

  std::string footer(const Report& report) override {
    std::string text;
    if (has_footer(report)) {
      const std::optional<double> least = report.setup.least_mean_busbw;
      text = fmt::format(
          "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n# Collective test "
          "concluded: {}\n#\n",
          failed_checks(report), failed_checks(report) > 0 ? "FAILED" : "OK", mean_busbw(report),
          !least                        ? ""
          : mean_busbw(report) < *least ? "FAILED"
                                        : "OK",
          run_.program);
    }
    for (const std::string& reason : skips_)
      text += "# collbench left out some rows: " + harmless(reason) + "\n";
    for (const std::string& warning : report.setup.warnings)
      text += "# collbench warns: " + harmless(warning) + "\n";
    if (report.verdict <= Verdict::kUnchecked)
      return text + "# collbench: " + harmless(report.summary) + "\n\n";
    return text +
           fmt::format("# collbench: {}: {}\n", failure_phrase(report), harmless(report.summary));
  }

 private:
  std::string failure_phrase(const Report& report) const {
    if (report.verdict == Verdict::kTimeout) return "Test timeout, Test failure";
    if (report.verdict != Verdict::kError) return "Test failure";
    const FailureSource source = *run_.failure;
    return source == FailureSource::kDevice      ? "Test CUDA failure, Test failure"
           : source == FailureSource::kTransport ? "Test NCCL failure, Test failure"
                                                 : "Test failure";
  }

  PerfRun run_;
  std::optional<Result> out_;
  std::set<std::string> skips_;
};

// Version 3 of nccl-tests' JSON, in which booleans are strings and the root is padded.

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
                                 {"hostname", short_host(info)},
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

std::unique_ptr<View> nccl_tests_view(PerfRun run) {
  return std::make_unique<PerfView>(std::move(run));
}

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
    return json_text(document) + "\n";
  };
}

}  // namespace collbench
