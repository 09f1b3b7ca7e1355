#pragma once

// The JSON report's fields, in their order, for both its writer and its reader. An `Io` has:
//   io(key, value)           a field; an enumeration is a name, which a file must have
//   io.required(key, text)   text that a file must have
//   io.or_null(key, text)    text that is written as null when it is empty
//   io.if_set(key, value)    a field that is left out when it is empty
//   io.or_pass(key, status)  a status that a file may lack
//   io.derived(key, value)   a field that is never read
//   io.part(key, describe)   an object of fields that belong to the enclosing record
//   io.figures(figures)      the fields of Figures, which count only with a `time_us`

#include <string>
#include <type_traits>

#include "reports/records/report.h"

namespace collbench {

constexpr const char* kReportSchema = "collbench.report/1";

template <typename Io>
struct Schema {
  template <typename T>
  using Ref = std::conditional_t<Io::kReads, T&, const T&>;

  static void describe(Io& io, Ref<Times> t) {
    io("median", t.median)("mean", t.mean)("min", t.min)("p90", t.p90)("p99", t.p99)("max", t.max);
  }

  static void describe(Io& io, Ref<Figures> f) {
    io("busbw_gb_s", f.busbw_gb_s)("algbw_gb_s", f.algbw_gb_s)("time_us", f.time_us);
  }

  static void describe(Io& io, Ref<GroupResult> g) {
    io("ranks", g.ranks).or_pass("status", g.status).figures(g.figures);
  }

  static void describe(Io& io, Ref<DataError> e) {
    io("rank", e.rank)("host", e.host)("kind", e.kind)("call", e.call)("buffer", e.buffer);
    io("index", e.index)("last_index", e.last_index)("wrong", e.wrong)("expected", e.expected);
    io("actual", e.actual)("message", e.message).if_set("source_rank", e.source_rank);
    io.if_set("trace_call", e.trace_call);
  }

  static void describe(Io& io, Ref<ErrorTally> t) {
    io("kind", t.kind)("source_rank", t.source_rank)("errors", t.errors)("ranks", t.ranks);
  }

  static void describe(Io& io, Ref<Rounding> r) {
    io("largest_error", r.largest_error)("bound", r.bound)("repeatable", r.repeatable);
  }

  static void describe(Io& io, Ref<Result> r) {
    io.required("id", r.id)("collective", r.collective)("dtype", r.dtype)("op", r.op);
    io("bytes", r.bytes)("count", r.count)("in_place", r.in_place)("root", r.root);
    io("qualifiers", r.qualifiers)("status", r.status);
    io.or_null("reason", r.reason).or_null("own_work", r.own_work);
    io("calls", r.calls)("calls_checked", r.calls_checked)("elements_checked", r.elements_checked);
    io("warmup_calls", r.warmup_calls)("calls_wrong", r.calls_wrong)("samples", r.samples);
    io("calls_per_sample", r.calls_per_sample);
    io("coverage", r.coverage)("slowest_rank", r.slowest_rank);
    io.if_set("scenario", r.scenario).if_set("axes", r.axes).if_set("repeat", r.repeat);
    io.if_set("route", r.route).if_set("output_shape", r.output_shape).if_set("limits", r.limits);
    io.if_set("tolerance", r.tolerance).if_set("rounding", r.rounding);
    io.if_set("error_tallies", r.error_tallies).if_set("weight", r.weight);
    io.if_set("trace_call", r.trace_call).if_set("sequence_calls", r.sequence_calls);
    io("groups", r.groups)("errors", r.errors)("samples_us", r.samples_us).figures(r.figures);
  }

  /// The writer numbers the ranks.
  static void describe(Io& io, Ref<RankInfo> r) {
    io.derived("rank", nullptr)("host", r.host)("cpu_binding", r.cpu_binding)("device", r.device);
    io.or_null("gpu_uuid", r.gpu_uuid).or_null("gpu_pci_address", r.gpu_pci_address);
    io.or_null("rack", r.rack).or_null("nvlink_domain", r.nvlink_domain);
  }

  static void describe(Io& io, Ref<Soak::Drift> d) {
    io("id", d.id)("first_us", d.first_us)("last_us", d.last_us);
    io.derived("ratio", d.last_us / d.first_us);
  }

  static void describe(Io& io, Ref<Soak> s) {
    io("cases_measured", s.cases_measured)("cases_wrong", s.cases_wrong);
    io("cases_skipped", s.cases_skipped)("calls_checked", s.calls_checked)("drift", s.drift);
  }

  static void describe(Io& io, Ref<NotReplayed> n) {
    io("count", n.count)("reason", n.reason)("of_this_run", n.is_of_this_run);
  }

  static void describe(Io& io, Ref<WorkloadSummary> w) {
    io("calls", w.calls)("steps", w.steps)("time_us", w.time_us)("not_replayed", w.not_replayed);
    io("assumptions", w.assumptions)("trace_ranks", w.trace_ranks)("shrink", w.shrink);
  }

  static void describe(Io& io, Ref<Suspect> s) {
    io("kind", s.kind)("ranks", s.ranks)("hosts", s.hosts)("reason", s.reason);
    io.or_null("name", s.name).if_set("direction", s.direction)("intermittent", s.intermittent);
    io.if_set("slow_times", s.slow_times);
  }

  static void describe(Io& io, Ref<Suspect::SlowTime> t) {
    io("started", t.started)("at_s", t.at_s)("duration_s", t.duration_s);
  }

  static void describe(Io& io, Ref<Health::UnitRates> u) {
    io.or_null("name", u.name).or_null("switch", u.above)("send_gb_s", u.send_gb_s);
    io("receive_gb_s", u.receive_gb_s)("suspect", u.is_suspect);
  }

  static void describe(Io& io, Ref<Health::TransferStage> s) {
    io.required("name", s.name)("bytes", s.bytes)("lanes", s.lanes)("time_us", s.time_us);
    io("gb_s", s.gb_s)("resolution", s.resolution)("units", s.units);
  }

  static void describe(Io& io, Ref<Health::OverTime::Row> r) {
    io("name", r.name)("shares", r.shares);
  }

  static void describe(Io& io, Ref<Health::OverTime> t) {
    io("step_s", t.step_s)("units", t.units);
  }

  static void describe(Io& io, Ref<Health::Stage> s) {
    io.required("name", s.name)("bytes", s.bytes)("ranks", s.ranks)("time_us", s.time_us);
    io("busbw_gb_s", s.busbw_gb_s)("margin", s.margin);
  }

  static void describe(Io& io, Ref<Health::PairResult> p) {
    io("a", p.a)("b", p.b)("time_us", p.time_us)("busbw_gb_s", p.busbw_gb_s);
    io("tests", p.tests)("status", p.status);
  }

  /// The writer fills in the lists of hosts and the matrix, which follow from the whole report.
  static void describe(Io& io, Ref<Health> h) {
    io("members", h.members)("rounds", h.rounds).derived("bad_hosts", nullptr);
    io("good_hosts", h.good_hosts)("stages", h.stages)("pairs", h.pairs).derived("matrix", nullptr);
    io("resolution", h.resolution)("transfers", h.transfers)("timeline", h.timeline);
  }

  static void describe(Io& io, Ref<CaseComparison> c) {
    io.required("id", c.id)("outcome", c.outcome)("ratio", c.ratio)("low", c.low)("high", c.high);
    io("tolerance", c.tolerance)("baseline_us", c.baseline_us)("candidate_us", c.candidate_us);
    io("baseline_launches", c.baseline_launches)("candidate_launches", c.candidate_launches);
  }

  static void describe(Io& io, Ref<RunComparison> c) {
    io("method", c.method)("differences", c.differences)("cases", c.rows);
  }

  static void describe(Io& io, Ref<CaseTrend::Stretch> l) {
    io("first_run", l.first_run)("last_run", l.last_run);
    io("first_us", l.first_us)("last_us", l.last_us);
  }

  static void describe(Io& io, Ref<CaseTrend> t) {
    io.required("id", t.id)("outcome", t.outcome).or_null("reason", t.reason);
    io("tolerance", t.tolerance)("present_us", t.present_us)("best_us", t.best_us);
    io("noise", t.noise)("levels", t.levels)("times_us", t.times_us);
  }

  static void describe(Io& io, Ref<HistorySeries::Run> r) {
    io.required("started", r.started)("source", r.source)("verdict", r.verdict)("labels", r.labels);
  }

  static void describe(Io& io, Ref<HistorySeries> s) {
    io.required("name", s.name)("runs", s.runs)("cases", s.cases);
  }

  static void describe(Io& io, Ref<LastingChange> c) {
    io.required("id", c.id)("started", c.started)("labels", c.labels)("ratio", c.ratio);
    io("before_us", c.before_us)("after_us", c.after_us).or_null("drifted_until", c.drifted_until);
    io("accepted", c.accepted)("differences", c.differences)("labels_before", c.labels_before);
    io("series", c.series)("run", c.run);
  }

  static void describe(Io& io, Ref<History> h) {
    io("method", h.method).or_null("since", h.since)("changes", h.changes)("series", h.series);
  }

  static void describe(Io& io, Ref<Scaling::Point> p) {
    io("value", p.value)("status", p.status)("reports", p.reports);
    io("time_us", p.time_us)("busbw_gb_s", p.busbw_gb_s);
  }

  static void describe(Io& io, Ref<Scaling::Row> r) {
    io.required("id", r.id).or_null("setup", r.setup)("bytes", r.bytes)("points", r.points);
  }

  static void describe(Io& io, Ref<Scaling> s) {
    io.required("by", s.by)("values", s.values)("cases", s.rows);
  }

  static void describe(Io& io, Ref<Tuning::Size> s) {
    io.required("collective", s.collective)("ranks", s.ranks)("bytes", s.bytes);
    io.or_null("algorithm", s.algorithm)("default_us", s.default_us)("time_us", s.time_us);
    io("speedup", s.speedup);
  }

  static void describe(Io& io, Ref<Tuning::SizeRange> r) {
    io.required("collective", r.collective)("ranks", r.ranks)("first_bytes", r.first_bytes);
    io("last_bytes", r.last_bytes)("algorithm", r.algorithm);
  }

  static void describe(Io& io, Ref<Tuning::Rejection> r) {
    io.required("collective", r.collective)("algorithm", r.algorithm)("reason", r.reason);
    io.or_null("repeat", r.repeat);
  }

  static void describe(Io& io, Ref<Tuning> t) {
    io("verdict", t.verdict)("summary", t.summary).or_null("file", t.file);
    io("environment", t.environment)("caveats", t.caveats)("speedup", t.speedup);
    io("launch_pairs", t.launch_pairs)("rules", t.rules)("rejected", t.rejected)("sizes", t.sizes);
  }

  /// All but its results, which are written and read one at a time.
  static void describe(Io& io, Ref<Report> r) {
    Ref<Setup> s = r.setup;
    io.derived("schema", kReportSchema)("verdict", r.verdict)("summary", r.summary);
    io("collbench_version", s.version).or_null("imported_from", s.imported_from);
    io("command", s.command)("started", s.started)("elapsed_s", r.elapsed_s)("labels", s.labels);
    io.part("transport", [&](Io& part) {
      part("name", s.transport).or_null("version", s.transport_version);
      part.or_null("library", s.transport_library);
    });
    io("device", s.device)("world_size", s.world_size)("shared_gpu", s.shared_gpu);
    std::string check = s.checked ? "all" : "none";
    io("timing", s.timing)("check", check);
    if constexpr (Io::kReads) s.checked = check != "none";
    io("options", s.options)("seed", s.seed)("cases_planned", s.cases_planned);
    io.part("environment", [&](Io& part) {
      part("launcher", s.launcher).or_null("cuda_runtime", s.cuda_runtime);
      part.or_null("cuda_driver", s.cuda_driver).or_null("nvidia_driver", s.nvidia_driver);
      part("settings", s.settings)("ranks", s.ranks);
    });
    io.or_null("inject", s.injection)("soak", r.soak)("warnings", s.warnings)("health", r.health);
    io("comparison", r.comparison)("suspects", r.suspects);
    io.if_set("history", r.history).if_set("scaling", r.scaling).if_set("workload", s.workload);
    io.if_set("tuning", r.tuning);
  }
};

template <typename T, typename Io>
concept DescribedTo = requires(Io& io, T& value) {
  Schema<Io>::describe(io, value);
};

template <typename T>
concept OptionalField = std::is_same_v<T, std::optional<typename T::value_type>>;

}  // namespace collbench
