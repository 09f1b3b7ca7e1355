// Prometheus's text format, for node_exporter's textfile collector.

#include <fmt/format.h>

#include <ctime>
#include <set>

#include "reports/records/verdict.h"
#include "reports/writers/cells.h"
#include "reports/writers/formats.h"

namespace collbench {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : valid_utf8(value)) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

/// A metric's samples must stand together.
class MetricFamily {
 public:
  MetricFamily(std::string_view name, std::string_view help) : name_(name), help_(help) {}

  MetricFamily& add(const std::string& labels, double value) {
    if (seen_.insert(labels).second)
      samples_ += fmt::format("collbench_{}{} {:.10g}\n", name_,
                              labels.empty() ? "" : "{" + labels + "}", value);
    return *this;
  }

  std::string text() const {
    if (samples_.empty()) return "";
    return fmt::format("# HELP collbench_{0} {1}\n# TYPE collbench_{0} gauge\n{2}", name_, help_,
                       samples_);
  }

 private:
  std::string_view name_;
  std::string_view help_;
  std::set<std::string> seen_;
  std::string samples_;
};

std::string run_metrics(const Report& report) {
  MetricFamily verdict("verdict", "1 for the run's verdict, and 0 for the others.");
  for (int each = 0; each <= static_cast<int>(Verdict::kWrong); ++each)
    verdict.add(label("verdict", name_of(static_cast<Verdict>(each))),
                report.verdict == static_cast<Verdict>(each) ? 1 : 0);
  MetricFamily start("start_time_seconds", "When the run began, in Unix time.");
  if (std::tm time{}; strptime(report.setup.started.c_str(), "%FT%TZ", &time) != nullptr)
    start.add("", static_cast<double>(timegm(&time)));
  MetricFamily labels("label", "A label that the run was given.");
  for (const auto& [key, value] : report.setup.labels)
    labels.add(label("key", key) + "," + label("value", value), 1);
  MetricFamily suspects("suspect", "A host that a hang or a health check points to.");
  MetricFamily switches("suspect_switch", "A slow switch; one with no name has its first host's.");
  MetricFamily flapping("suspect_intermittent", "A suspect whose fault came and went.");
  for (const Suspect& suspect : report.suspects) {
    for (const std::string& host : suspect.hosts) {
      const std::string which = label("host", host) + "," + label("kind", name_of(suspect.kind));
      suspects.add(which, 1);
      if (suspect.intermittent) flapping.add(which, 1);
    }
    if (suspect.kind == Suspect::Kind::kSwitch && !suspect.hosts.empty())
      switches.add(
          label("switch", suspect.name.empty() ? "above " + suspect.hosts[0] : suspect.name), 1);
  }
  return verdict.text() + start.text() + labels.text() + suspects.text() + switches.text() +
         flapping.text() +
         MetricFamily("duration_seconds", "How long the run took.")
             .add("", report.elapsed_s)
             .text() +
         MetricFamily("ranks", "Ranks in the run.")
             .add(label("transport", report.setup.transport), report.setup.world_size)
             .text();
}

std::string case_metrics(const Report& report) {
  MetricFamily time("time_seconds", "Median time of one call.");
  MetricFamily busbw("busbw_bytes_per_second", "Bus bandwidth.");
  MetricFamily wrong("wrong_calls", "Calls that gave wrong data.");
  for (const Result& result : report.results) {
    if (result.status == Status::kSkipped) continue;
    const std::string labels = fmt::format("{},{},bytes=\"{}\"", label("id", result.id),
                                           label("collective", result.collective), result.bytes);
    if (result.status != Status::kUnchecked)
      wrong.add(labels, static_cast<double>(result.calls_wrong));
    if (!result.figures) continue;
    time.add(labels, result.figures->time_us.median / 1e6);
    busbw.add(labels, result.figures->busbw_gb_s * 1e9);
  }
  MetricFamily ratio("time_ratio", "The candidate's time over the baseline's.");
  for (const CaseComparison& row : report.comparison.value_or(RunComparison{}).rows) {
    if (row.ratio) ratio.add(label("id", row.id), *row.ratio);
  }
  MetricFamily step("step_time_seconds", "A replayed step's communication.");
  if (const auto& workload = report.setup.workload; workload && workload->time_us) {
    step.add(
        fmt::format(R"(trace_ranks="{}",shrink="{}")", workload->trace_ranks, workload->shrink),
        *workload->time_us / 1e6);
  }
  return time.text() + busbw.text() + wrong.text() + ratio.text() + step.text();
}

// Rounds and pairs differ from run to run, and would each be a new series.
std::string health_metrics(const Report& report) {
  MetricFamily stages("stage_busbw_bytes_per_second", "Bus bandwidth of a typical group.");
  for (const Health::Stage& stage : report.health->stages)
    stages.add(label("stage", stage.name), stage.busbw_gb_s * 1e9);
  MetricFamily hosts("host_good", "1 for a host that was cleared, and 0 for one that was blamed.");
  for (const std::string& host : bad_hosts(report)) hosts.add(label("host", host), 0);
  for (const std::string& host : good_hosts(report)) hosts.add(label("host", host), 1);
  MetricFamily resolution("resolution_ratio",
                          "The least loss of a host's bandwidth that would show.");
  if (report.health->resolution) resolution.add("", *report.health->resolution);
  MetricFamily rates("one_way_bytes_per_second", "What a host, or on one host a rank, carries.");
  for (const Health::TransferStage& stage : report.health->transfers) {
    if (stage.name == "uplinks") continue;
    for (const Health::UnitRates& unit : stage.units) {
      const std::string labels = label("stage", stage.name) + "," + label("member", unit.name);
      rates.add(labels + ",direction=\"send\"", unit.send_gb_s * 1e9);
      rates.add(labels + ",direction=\"receive\"", unit.receive_gb_s * 1e9);
    }
  }
  return stages.text() + hosts.text() + resolution.text() + rates.text();
}

}  // namespace

std::string prometheus_of(const Report& report) {
  return run_metrics(report) + (report.health ? health_metrics(report) : case_metrics(report));
}

}  // namespace collbench
