#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "reports/records/statistics.h"
#include "reports/records/verdict.h"
#include "reports/writers/cells.h"
#include "reports/writers/formats.h"
#include "reports/writers/html/algorithm_charts.h"
#include "reports/writers/html/charts.h"
#include "reports/writers/html/health_charts.h"
#include "reports/writers/html/markup.h"
#include "reports/writers/html/share_chart.h"
#include "reports/writers/html/trend_charts.h"
#include "reports/writers/shares.h"

namespace collbench {
namespace {

constexpr std::size_t kMostCharts = 40;
constexpr std::size_t kMostTableRows = 3000;
constexpr std::size_t kMostListedFailures = 100;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root{color-scheme:light dark;--bg:#fff;--ink:#1b1f24;--dim:#5b6470;--rule:#dfe3e8;--panel:#f5f6f8;
--good:#1a7f37;--warn:#b26a00;--bad:#cf222e;--blue:#1f6fd0}
@media(prefers-color-scheme:dark){:root{--bg:#11151a;--ink:#e4e8ed;--dim:#9aa4b0;--rule:#2c333c;
--panel:#1a2027;--good:#46c263;--warn:#e3a53a;--bad:#ff6b66;--blue:#5aa7ff}}
body{background:var(--bg);color:var(--ink);font:15px/1.45 system-ui,sans-serif;max-width:1110px;
margin:24px auto;padding:0 16px;overflow-wrap:anywhere}
h1{font-size:19px;margin:0;padding:12px 16px;background:var(--panel);border-left:6px solid}
h1 span,.failure p{color:var(--ink);font-weight:400}h2{font-size:16px;margin:26px 0 4px}
p,ul{margin:6px 0}.note,figcaption{color:var(--dim);font-size:13px}
.pass,.improved{color:var(--good)}.unchanged{color:var(--dim)}
.slow,.inconclusive,.incomplete,.unchecked,.missing{color:var(--warn)}
.wrong,.error,.timeout,.regressed{color:var(--bad)}rect.pass{color:var(--blue)}
.c0{color:var(--blue)}.c1{color:#e8710a}.c2{color:#12a37f}.c3{color:#d6479b}.c4{color:#9467e0}
.c5{color:#b59a00}.c6{color:#1aa5c4}.c7{color:#8a8f98}.key{margin-right:16px;font-size:13px}
.key::before{content:"\25cf  "}.pair{display:flex;flex-wrap:wrap;gap:0 24px}
figure{margin:8px 0;flex:1 1 420px}svg{width:100%;display:block}text{font-size:12px;fill:var(--dim)}
.cell text{fill:var(--ink);pointer-events:none}circle,rect,polygon{fill:currentColor}polygon{opacity:.16}
polyline{fill:none;stroke:currentColor;stroke-width:1.8}.grid{stroke:var(--rule)}.axis{stroke:var(--dim)}
.limit{stroke:var(--warn);stroke-dasharray:3 3}.bar{stroke:currentColor;stroke-width:2.5}
table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}
td,th{border-bottom:1px solid var(--rule);padding:3px 8px;text-align:right}
tr>:first-child,tr>:last-child{text-align:left}details{margin:12px 0}summary{cursor:pointer;font-weight:600}
.failure{background:var(--panel);padding:8px 16px;margin:8px 0}code{font-size:12px}
.trends{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(420px,100%),1fr));gap:16px 24px;
margin-top:16px}.trends figure{margin:0}.dots{stroke:currentColor;stroke-linecap:round;opacity:.75}
.level{stroke:var(--ink);stroke-width:1.5}td:first-child{min-width:18em}
td:not(:first-child):not(:last-child),th:not(:first-child):not(:last-child){white-space:nowrap}
</style>
)";

/// The middle half of the samples, or failing those their range.
std::pair<double, double> spread_of(const Result& result) {
  std::vector<double> samples = result.samples_us;
  std::sort(samples.begin(), samples.end());
  if (samples.size() >= 4) return {quantile(samples, 0.25), quantile(samples, 0.75)};
  return {result.figures->time_us.min, result.figures->time_us.max};
}

/// Times and bandwidths by collective, and then by the rest of the id but for the size.
class SweepCharts {
 public:
  void add(const Report& report, const std::string& origin) {
    if (report.setup.purpose != Purpose::kSweep || report.setup.workload) return;
    std::map<std::string_view, double> baseline;
    const RunComparison comparison = report.comparison.value_or(RunComparison{});
    for (const CaseComparison& row : comparison.rows) baseline[row.id] = row.baseline_us;
    for (const Result& result : report.results) {
      if (!result.figures || result.bytes == 0) continue;
      const double old = baseline[result.id];
      if (old > 0) add(result, origin + "baseline: ", old, {old, old});
      add(result, origin + (report.comparison ? "candidate: " : ""), result.figures->time_us.median,
          spread_of(result));
    }
  }

  std::string html() {
    std::string text;
    std::size_t drawn_charts = 0;
    for (auto& [collective, all] : charts_) {
      for (std::size_t first = 0; first < all.times.size(); first += kMostCurves) {
        if (++drawn_charts > kMostCharts)
          return text + tagged("p", "There are more curves than are drawn.", "note");
        const auto part = [&](const std::vector<Curve>& curves) {
          std::vector<Curve> some(&curves[first],
                                  curves.data() + std::min(first + kMostCurves, curves.size()));
          for (Curve& curve : some) std::ranges::sort(curve.points, {}, &Curve::Point::place);
          return some;
        };
        const std::vector<Curve> times = part(all.times);
        text += tagged("h2", collective);
        for (std::size_t i = 0; i < times.size(); ++i)
          text += tagged("span", times[i].name, fmt::format("key c{}", i)) + " ";
        text += "<div class=\"pair\">" +
                curve_chart("Bus bandwidth, GB/s, by size in bytes", part(all.rates), false) +
                curve_chart("Time of a call, µs, by size in bytes", times, true) + "</div>\n";
        for (const std::string& note : all.notes) text += tagged("p", note, "note");
      }
    }
    return text.empty() ? ""
                        : text + tagged("p",
                                        "Lines are medians. Bands hold the middle half of the "
                                        "samples, or of the launches in a comparison.",
                                        "note");
  }

 private:
  struct Chart {
    std::map<std::string, std::size_t> places;
    std::vector<Curve> times;
    std::vector<Curve> rates;
    std::set<std::string> notes;
  };

  void add(const Result& result, const std::string& origin, double time,
           std::pair<double, double> spread) {
    std::string name =
        fmt::format("{}{}{}{}", origin, result.dtype, result.op == "none" ? "" : " " + result.op,
                    result.in_place ? " in place" : "");
    for (const auto& [key, value] : shown_qualifiers(result))
      name += fmt::format(" {}={}", key, value);
    Chart& chart = charts_[result.collective];
    if (!result.own_work.empty()) {
      name += " *";
      chart.notes.insert(fmt::format("* {}The time includes {}.", origin, result.own_work));
    }
    const std::size_t place = chart.places.try_emplace(name, chart.times.size()).first->second;
    if (place == chart.times.size())
      chart.rates.push_back(chart.times.emplace_back(Curve{name, {}}));
    const auto sane = [](double value) { return std::clamp(value, 1e-6, 1e12); };
    const auto bytes = static_cast<double>(result.bytes);
    const double work = result.figures->busbw_gb_s * result.figures->time_us.median;
    chart.times[place].points.push_back(
        {bytes, sane(time), sane(spread.first), sane(spread.second)});
    chart.rates[place].points.push_back({bytes, sane(work / time), sane(work / sane(spread.second)),
                                         sane(work / sane(spread.first))});
  }

  std::map<std::string, Chart> charts_;
};

std::string table(const TextTable& cells, bool is_open) {
  std::string text =
      fmt::format("<details{}><summary>{} ({})</summary><table><tr>", is_open ? " open" : "",
                  markup_escaped(cells.title), cells.rows.size());
  for (const std::string& heading : cells.headings) text += tagged("th", heading);
  for (std::size_t row = 0; row < std::min(cells.rows.size(), kMostTableRows); ++row) {
    text += "</tr>\n<tr>";
    for (const std::string& cell : cells.rows[row]) text += tagged("td", cell);
  }
  return text + "</tr></table>" +
         (cells.rows.size() > kMostTableRows ? tagged("p", "The JSON report has the rest.", "note")
                                             : "") +
         "</details>\n";
}

std::string notes(const Report& report, const std::string& origin) {
  const Setup& setup = report.setup;
  std::string text = origin + setup_text(setup);
  for (const std::string& part :
       {setup.ranks.empty() ? "" : setup.ranks.front().device, setup.timing, setup.started})
    text += part.empty() ? "" : " · " + part;
  text = report.history || report.scaling ? "" : tagged("p", text, "note");
  if (!setup.labels.empty()) text += tagged("p", "Labels: " + labels_text(setup.labels), "note");
  for (const std::string& warning : setup.warnings)
    text += tagged("p", "Warning: " + warning, "note");
  for (const std::string& note : workload_notes(report)) text += tagged("p", note, "note");
  if (report.history) text += tagged("p", "Method: " + report.history->method, "note");
  if (!report.comparison) return text;
  for (const std::string& difference : report.comparison->differences)
    text += tagged("p", "Differs: " + difference, "note");
  return text + tagged("p", "Method: " + report.comparison->method, "note");
}

std::string details(const Report& report, bool is_alone) {
  std::string text;
  const std::vector<FailureNote> failures = failures_of(report);
  if (!failures.empty()) text += tagged("h2", counted(failures.size(), "finding"));
  for (std::size_t i = 0; i < std::min(failures.size(), kMostListedFailures); ++i) {
    text += "<div class=\"failure\">" + tagged("b", failures[i].id, "wrong");
    for (const std::string& line : failures[i].lines) text += tagged("p", line);
    text += tagged("code", failures[i].repeat) + "</div>\n";
  }
  for (const TextTable& cells : tables_of(report))
    text += table(cells, is_alone && cells.rows.size() <= 50);
  return text;
}

}  // namespace

std::string html_of(std::span<const Report> reports) {
  const Report& worst = *std::ranges::max_element(reports, {}, &Report::verdict);
  const bool is_alone = reports.size() == 1;
  const std::string verdict = verdict_line(worst);
  const std::size_t colon = verdict.find(':');
  std::string text = fmt::format(
      "{}<title>collbench: {}</title>\n<h1 class=\"{}\">{}{}</h1>\n", kHead, name_of(worst.verdict),
      name_of(worst.verdict), verdict.substr(0, colon),
      tagged("span",
             verdict.substr(colon) +
                 (is_alone ? "" : fmt::format(", in {}; no other report is worse", worst.source))));
  SweepCharts charts;
  for (const Report& report : reports) {
    const std::string origin = is_alone ? "" : report.source + ": ";
    text += notes(report, origin);
    charts.add(report, origin);
  }
  for (const Report& report : reports) {
    if (report.history) text += history_charts(*report.history);
    if (report.scaling) text += scaling_charts(*report.scaling);
    if (report.comparison) text += tagged("h2", "Ratios") + ratio_chart(*report.comparison);
    if (report.setup.workload) text += share_chart(report);
    if (report.tuning) text += algorithm_charts(report);
    if (report.health) text += health_charts(*report.health);
  }
  text += charts.html();
  for (const Report& report : reports)
    text += (is_alone ? "" : tagged("h2", report.source + " · " + verdict_line(report))) +
            details(report, is_alone);
  return text + "</html>\n";
}

}  // namespace collbench
