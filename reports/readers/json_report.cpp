#include "reports/readers/json_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "reports/readers/json_input.h"
#include "reports/readers/stored_status.h"
#include "reports/records/verdict.h"

namespace collbench {
namespace {

using Json = nlohmann::ordered_json;

/// An object's fields. One that is absent or null leaves its target as it was.
class Fields {
 public:
  Fields(const Json& object, std::string_view what) : object_(object) {
    if (!object.is_object()) throw UsageError(fmt::format("{} must be an object", what));
  }

  const Json* find(const char* key) const {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  template <typename T>
  const Fields& operator()(const char* key, T& target) const {
    const Json* const value = find(key);
    if (value == nullptr) return *this;
    if constexpr (requires { target.has_value(); }) {
      return (*this)(key, target.emplace());
    } else {
      if (std::is_unsigned_v<T> && value->is_number() && !value->is_number_unsigned())
        throw UsageError(fmt::format("'{}' must be a whole number", key));
      try {
        value->get_to(target);
      } catch (const Json::exception&) {
        throw UsageError(fmt::format("'{}' cannot be this {}", key, value->type_name()));
      }
      return *this;
    }
  }

  std::string word(const char* key) const {
    if (find(key) == nullptr) throw UsageError(fmt::format("'{}' is missing", key));
    std::string text;
    (*this)(key, text);
    return text;
  }

  std::optional<Fields> part(const char* key) const {
    return find(key) == nullptr ? std::nullopt : std::optional(Fields(*find(key), key));
  }

  std::vector<Fields> list(const char* key) const {
    std::vector<Fields> items;
    if (find(key) == nullptr) return items;
    if (!find(key)->is_array()) throw UsageError(fmt::format("'{}' must be a list", key));
    for (const Json& item : *find(key)) items.emplace_back(item, key);
    return items;
  }

  const Json& object() const { return object_; }

 private:
  const Json& object_;
};

std::optional<Figures> figures_from(const Fields& fields) {
  const std::optional<Fields> times = fields.part("time_us");
  if (!times) return std::nullopt;
  Figures figures;
  Times& t = figures.time_us;
  (*times)("median", t.median);
  if (t.median <= 0) throw UsageError("a median time must be above 0");
  t.mean = t.min = t.max = t.median;
  (*times)("mean", t.mean)("min", t.min)("max", t.max)("p90", t.p90)("p99", t.p99);
  fields("algbw_gb_s", figures.algbw_gb_s)("busbw_gb_s", figures.busbw_gb_s);
  return figures;
}

DataError error_from(const Fields& fields) {
  DataError e{.kind = parse_error_kind(fields.word("kind"))};
  fields("rank", e.rank)("host", e.host)("source_rank", e.source_rank)("call", e.call)("buffer",
                                                                                       e.buffer);
  fields("index", e.index)("last_index", e.last_index)("wrong", e.wrong);
  fields("expected", e.expected)("actual", e.actual)("message", e.message);
  return e;
}

Result result_from(const Fields& fields) {
  Result r{.id = fields.word("id"),
           .status = StoredStatus::of(parse_status(fields.word("status")))};
  fields("collective", r.collective)("dtype", r.dtype)("op", r.op)("bytes", r.bytes)("count",
                                                                                     r.count);
  fields("in_place", r.in_place)("root", r.root)("scenario", r.scenario)("tolerance", r.tolerance);
  fields("axes", r.axes);
  fields("limits", r.limits)("output_shape", r.output_shape)("route", r.route)("reason", r.reason);
  fields("own_work", r.own_work)("repeat", r.repeat)("calls", r.calls)("calls_checked",
                                                                       r.calls_checked);
  fields("warmup_calls", r.warmup_calls)("calls_wrong", r.calls_wrong)("samples", r.samples);
  fields("calls_per_sample", r.calls_per_sample)("coverage", r.coverage);
  fields("elements_checked", r.elements_checked);
  fields("slowest_rank", r.slowest_rank)("samples_us", r.samples_us);
  r.figures = figures_from(fields);
  if (const auto qualifiers = fields.part("qualifiers")) {
    for (const auto& item : qualifiers->object().items())
      r.qualifiers.emplace_back(item.key(), qualifiers->word(item.key().c_str()));
  }
  if (const auto part = fields.part("rounding")) {
    Rounding& own = r.rounding.emplace();
    (*part)("largest_error", own.largest_error)("bound", own.bound)("repeatable", own.repeatable);
  }
  for (const Fields& group : fields.list("groups")) {
    GroupResult& own =
        r.groups.emplace_back(GroupResult{{}, figures_from(group).value_or(Figures{}), r.status});
    group("ranks", own.ranks);
    own.status = StoredStatus::of(
        group.find("status") != nullptr ? parse_status(group.word("status")) : Status::kPass);
  }
  for (const Fields& error : fields.list("errors")) r.errors.push_back(error_from(error));
  for (const Fields& tally : fields.list("error_tallies")) {
    ErrorTally& own =
        r.error_tallies.emplace_back(ErrorTally{parse_error_kind(tally.word("kind"))});
    tally("source_rank", own.source_rank)("errors", own.errors)("ranks", own.ranks);
  }
  return r;
}

Setup setup_from(const Fields& fields) {
  Setup s;
  std::string check;
  fields("collbench_version", s.version)("imported_from", s.imported_from)("started", s.started)(
      "command", s.command);
  fields("device", s.device)("world_size", s.world_size)("shared_gpu", s.shared_gpu)("timing",
                                                                                     s.timing);
  fields("check", check)("seed", s.seed)("cases_planned", s.cases_planned)("inject", s.injection)(
      "warnings", s.warnings);
  fields("options", s.options);
  s.checked = check != "none";
  if (const auto part = fields.part("transport"))
    (*part)("name", s.transport)("version", s.transport_version)("library", s.transport_library);
  if (const auto part = fields.part("environment")) {
    (*part)("launcher", s.launcher)("cuda_runtime", s.cuda_runtime)("cuda_driver", s.cuda_driver)(
        "settings", s.settings)("nvidia_driver", s.nvidia_driver);
    for (const Fields& rank : part->list("ranks")) {
      RankInfo& own = s.ranks.emplace_back();
      rank("host", own.host)("cpu_binding", own.cpu_binding)("device", own.device);
      rank("gpu_uuid", own.gpu_uuid)("gpu_pci_address", own.gpu_pci_address);
    }
  }
  return s;
}

Soak soak_from(const Fields& fields) {
  Soak s;
  fields("cases_measured", s.cases_measured)("cases_wrong", s.cases_wrong);
  fields("cases_skipped", s.cases_skipped)("calls_checked", s.calls_checked);
  if (const auto part = fields.part("drift")) {
    Soak::Drift& drift = s.drift.emplace(Soak::Drift{""});
    (*part)("id", drift.id)("first_us", drift.first_us)("last_us", drift.last_us);
  }
  return s;
}

Health health_from(const Fields& fields, const Report& report) {
  Health h{.verdict = report.verdict, .summary = report.summary, .suspects = report.suspects};
  fields("members", h.members)("rounds", h.rounds)("good_hosts", h.good_hosts);
  for (const Fields& stage : fields.list("stages")) {
    Health::Stage& own = h.stages.emplace_back(Health::Stage{stage.word("name")});
    stage("bytes", own.bytes)("ranks", own.ranks)("time_us", own.time_us)(
        "busbw_gb_s", own.busbw_gb_s)("margin", own.margin);
  }
  for (const Fields& pair : fields.list("pairs")) {
    Health::Pair& own =
        h.pairs.emplace_back(Health::Pair{.status = parse_status(pair.word("status"))});
    pair("a", own.a)("b", own.b)("time_us", own.time_us)("busbw_gb_s", own.busbw_gb_s)("tests",
                                                                                       own.tests);
    if (std::min(own.a, own.b) < 0 || std::max(own.a, own.b) >= std::ssize(h.members))
      throw UsageError("a pair names no member");
  }
  return h;
}

Contrast contrast_from(const Fields& fields) {
  Contrast c;
  fields("method", c.method)("differences", c.differences);
  for (const Fields& row : fields.list("cases")) {
    Contrast::Row& own =
        c.rows.emplace_back(Contrast::Row{row.word("id"), parse_outcome(row.word("outcome"))});
    row("ratio", own.ratio)("low", own.low)("high", own.high)("tolerance", own.tolerance);
    row("baseline_us", own.baseline_us)("candidate_us", own.candidate_us);
    row("baseline_launches", own.baseline_launches)("candidate_launches", own.candidate_launches);
  }
  return c;
}

Report whole_report(const Fields& fields) {
  Report report{.verdict = parse_verdict(fields.word("verdict")), .setup = setup_from(fields)};
  fields("summary", report.summary)("elapsed_s", report.elapsed_s);
  for (const Fields& suspect : fields.list("suspects")) {
    const std::string kind = suspect.word("kind");
    Suspect& own = report.suspects.emplace_back(Suspect{kind == "host"   ? Suspect::Kind::kHost
                                                        : kind == "rank" ? Suspect::Kind::kRank
                                                                         : Suspect::Kind::kLink});
    suspect("ranks", own.ranks)("hosts", own.hosts)("reason", own.reason);
  }
  if (fields.find("results") == nullptr) throw UsageError("'results' is missing");
  std::set<std::string> ids;
  for (const Fields& result : fields.list("results")) {
    try {
      const Result& added = report.results.emplace_back(result_from(result));
      if (!ids.insert(added.id).second) throw UsageError("its id is an earlier one's");
      if (!added.scenario.empty()) report.setup.purpose = Purpose::kSuite;
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("result {}: {}", ids.size() + 1, error.what()));
    }
  }
  if (const auto part = fields.part("soak")) report.soak = soak_from(*part);
  if (const auto part = fields.part("health")) report.health = health_from(*part, report);
  if (const auto part = fields.part("comparison")) report.contrast = contrast_from(*part);
  if (report.soak || report.health)
    report.setup.purpose = report.soak ? Purpose::kSoak : Purpose::kHealth;
  return report;
}

}  // namespace

Report report_from(const Json& document, const std::string& path) {
  const std::string schema = document.is_object() && document.value("schema", Json()).is_string()
                                 ? document["schema"]
                                 : "";
  if (!schema.starts_with("collbench.report/"))
    throw UsageError(path + " is not a collbench report");
  if (schema != "collbench.report/1")
    throw UsageError(
        fmt::format("{} has the format {}, which needs a newer collbench", path, quote(schema)));
  try {
    return whole_report(Fields(document, "a report"));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  }
}

Report read_json_report(const std::string& path) {
  TextFile file(path);
  return report_from(read_json(file), path);
}

}  // namespace collbench
