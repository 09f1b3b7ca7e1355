// Scripts search this text for phrases and count its fields, so it holds nothing else before the
// footer, and what follows avoids their phrases.

#include <fmt/format.h>

#include <set>

#include "reports/records/statistics.h"
#include "reports/records/verdict.h"
#include "reports/writers/nccl_tests/nccl_tests.h"

namespace collbench {
namespace {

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
                          info.host.substr(0, info.host.find('.')), info.gpu_index, pci_text(info),
                          info.device);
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

}  // namespace

std::unique_ptr<View> nccl_tests_view(PerfRun run) {
  return std::make_unique<PerfView>(std::move(run));
}

}  // namespace collbench
