#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reports/records/verdict.h"
#include "reports/writers/formats.h"

namespace collbench {
namespace {

using Json = nlohmann::ordered_json;

/// Host names, settings and library messages need not be UTF-8.
std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Eight digits are more than any clock or log gives.
double rounded(double value) { return std::strtod(fmt::format("{:.8g}", value).c_str(), nullptr); }

Json number(const std::optional<double>& value) { return value ? Json(rounded(*value)) : Json(); }
Json whole(const std::optional<int>& value) { return value ? Json(*value) : Json(); }
Json text(const std::string& value) { return value.empty() ? Json() : Json(value); }

void add_figures(Json& object, const std::optional<Figures>& figures) {
  object["time_us"] = object["algbw_gb_s"] = object["busbw_gb_s"] = nullptr;
  if (!figures) return;
  const Times& times = figures->time_us;
  object["time_us"] = {{"median", number(times.median)}, {"mean", number(times.mean)},
                       {"min", number(times.min)},       {"p90", number(times.p90)},
                       {"p99", number(times.p99)},       {"max", number(times.max)}};
  object["algbw_gb_s"] = number(figures->algbw_gb_s);
  object["busbw_gb_s"] = number(figures->busbw_gb_s);
}

Json error_json(const DataError& error) {
  Json object = {{"rank", error.rank},
                 {"host", error.host},
                 {"kind", name_of(error.kind)},
                 {"call", error.call},
                 {"buffer", error.buffer},
                 {"index", error.index},
                 {"last_index", error.last_index},
                 {"wrong", error.wrong},
                 {"expected", error.expected},
                 {"actual", error.actual},
                 {"message", error.message}};
  if (error.source_rank) object["source_rank"] = *error.source_rank;
  return object;
}

Json tally_json(const ErrorTally& tally) {
  return {{"kind", name_of(tally.kind)},
          {"source_rank", whole(tally.source_rank)},
          {"errors", tally.errors},
          {"ranks", tally.ranks}};
}

/// Fields that most results lack.
void add_extras(Json& object, const Result& result) {
  if (!result.scenario.empty()) object["scenario"] = result.scenario;
  if (!result.axes.empty()) object["axes"] = result.axes;
  if (!result.repeat.empty()) object["repeat"] = result.repeat;
  if (!result.route.empty()) object["route"] = result.route;
  if (!result.output_shape.empty()) object["output_shape"] = result.output_shape;
  if (!result.limits.empty()) object["limits"] = result.limits;
  if (result.tolerance) object["tolerance"] = *result.tolerance;
  if (const auto& rounding = result.rounding) {
    object["rounding"] = {
        {"largest_error", number(rounding->largest_error)},
        {"bound", number(rounding->bound)},
        {"repeatable", rounding->repeatable ? Json(*rounding->repeatable) : Json()}};
  }
  for (const ErrorTally& tally : result.error_tallies)
    object["error_tallies"].push_back(tally_json(tally));
}

Json soak_json(const std::optional<Soak>& soak) {
  if (!soak) return nullptr;
  Json object = {{"cases_measured", soak->cases_measured},
                 {"cases_wrong", soak->cases_wrong},
                 {"cases_skipped", soak->cases_skipped},
                 {"calls_checked", soak->calls_checked},
                 {"drift", nullptr}};
  if (const auto& drift = soak->drift) {
    object["drift"] = {{"id", drift->id},
                       {"first_us", number(drift->first_us)},
                       {"last_us", number(drift->last_us)},
                       {"ratio", number(drift->last_us / drift->first_us)}};
  }
  return object;
}

Json suspects_json(const std::vector<Suspect>& suspects) {
  Json list = Json::array();
  for (const auto& [kind, ranks, hosts, reason] : suspects)
    list.push_back(
        {{"kind", name_of(kind)}, {"ranks", ranks}, {"hosts", hosts}, {"reason", reason}});
  return list;
}

Json health_json(const Report& report) {
  constexpr std::size_t kLargestMatrix = 256;
  if (!report.health) return nullptr;
  const Health& health = *report.health;
  const std::size_t members = health.members.size();
  Json object = {{"members", health.members},
                 {"rounds", health.rounds},
                 {"bad_hosts", bad_hosts(report)},
                 {"good_hosts", good_hosts(report)},
                 {"stages", Json::array()},
                 {"pairs", Json::array()},
                 {"matrix", nullptr}};
  for (const auto& [name, bytes, ranks, time, busbw, margin] : health.stages) {
    object["stages"].push_back({{"name", name},
                                {"bytes", bytes},
                                {"ranks", ranks},
                                {"time_us", number(time)},
                                {"busbw_gb_s", number(busbw)},
                                {"margin", number(margin)}});
  }
  if (members <= kLargestMatrix)
    object["matrix"] = std::vector(members, std::vector<Json>(members));
  for (const auto& [a, b, time, busbw, tests, status] : health.pairs) {
    object["pairs"].push_back({{"a", a},
                               {"b", b},
                               {"time_us", number(time)},
                               {"busbw_gb_s", number(busbw)},
                               {"tests", tests},
                               {"status", name_of(status)}});
    if (members <= kLargestMatrix) object["matrix"][a][b] = object["matrix"][b][a] = number(busbw);
  }
  return object;
}

Json contrast_json(const std::optional<Contrast>& contrast) {
  if (!contrast) return nullptr;
  Json object = {{"method", contrast->method},
                 {"differences", contrast->differences},
                 {"cases", Json::array()}};
  for (const Contrast::Row& row : contrast->rows) {
    object["cases"].push_back({{"id", row.id},
                               {"outcome", name_of(row.outcome)},
                               {"ratio", number(row.ratio)},
                               {"low", number(row.low)},
                               {"high", number(row.high)},
                               {"tolerance", number(row.tolerance)},
                               {"baseline_us", number(row.baseline_us)},
                               {"candidate_us", number(row.candidate_us)},
                               {"baseline_launches", row.baseline_launches},
                               {"candidate_launches", row.candidate_launches}});
  }
  return object;
}

Json result_json(const Result& result) {
  Json object = {
      {"id", result.id},
      {"collective", result.collective},
      {"dtype", result.dtype},
      {"op", result.op},
      {"bytes", result.bytes},
      {"count", result.count},
      {"in_place", result.in_place},
      {"root", whole(result.root)},
      {"qualifiers", Json::object()},
      {"status", name_of(result.status)},
      {"reason", text(result.reason)},
      {"own_work", text(result.own_work)},
      {"calls", result.calls},
      {"calls_checked", result.calls_checked},
      {"elements_checked", result.elements_checked ? Json(*result.elements_checked) : Json()},
      {"warmup_calls", result.warmup_calls},
      {"calls_wrong", result.calls_wrong},
      {"samples", result.samples},
      {"calls_per_sample", result.calls_per_sample},
      {"coverage", number(result.coverage)},
      {"slowest_rank", whole(result.slowest_rank)}};
  add_extras(object, result);
  for (const auto& [key, value] : result.qualifiers) object["qualifiers"][key] = value;
  for (const char* list : {"groups", "errors", "samples_us"}) object[list] = Json::array();
  add_figures(object, result.figures);
  for (const GroupResult& group : result.groups) {
    add_figures(object["groups"].emplace_back(
                    Json{{"ranks", group.ranks}, {"status", name_of(group.status)}}),
                group.figures);
  }
  for (const DataError& error : result.errors) object["errors"].push_back(error_json(error));
  for (const double sample : result.samples_us) object["samples_us"].push_back(rounded(sample));
  return object;
}

Json ranks_json(const std::vector<RankInfo>& ranks) {
  Json list = Json::array();
  for (const RankInfo& rank : ranks) {
    list.push_back({{"rank", list.size()},
                    {"host", rank.host},
                    {"cpu_binding", rank.cpu_binding},
                    {"device", rank.device},
                    {"gpu_uuid", text(rank.gpu_uuid)},
                    {"gpu_pci_address", text(rank.gpu_pci_address)}});
  }
  return list;
}

Json head_json(const Report& report) {
  const Setup& setup = report.setup;
  return {{"schema", "collbench.report/1"},
          {"verdict", name_of(report.verdict)},
          {"summary", report.summary},
          {"collbench_version", setup.version},
          {"imported_from", text(setup.imported_from)},
          {"command", setup.command},
          {"started", setup.started},
          {"elapsed_s", number(report.elapsed_s)},
          {"transport",
           {{"name", setup.transport},
            {"version", text(setup.transport_version)},
            {"library", text(setup.transport_library)}}},
          {"device", setup.device},
          {"world_size", setup.world_size},
          {"shared_gpu", setup.shared_gpu},
          {"timing", setup.timing},
          {"check", setup.checked ? "all" : "none"},
          {"options", setup.options},
          {"seed", setup.seed},
          {"cases_planned", setup.cases_planned},
          {"environment",
           {{"launcher", setup.launcher},
            {"cuda_runtime", text(setup.cuda_runtime)},
            {"cuda_driver", text(setup.cuda_driver)},
            {"nvidia_driver", text(setup.nvidia_driver)},
            {"settings", setup.settings},
            {"ranks", ranks_json(setup.ranks)}}},
          {"inject", text(setup.injection)},
          {"soak", soak_json(report.soak)},
          {"warnings", setup.warnings},
          {"health", health_json(report)},
          {"comparison", contrast_json(report.contrast)},
          {"suspects", suspects_json(report.suspects)}};
}

}  // namespace

// One line for each field and each result, so that grep and diff work on a report.
Writer json_writer() {
  return [rows = std::string(), written = std::size_t{0}](const Report& report) mutable {
    for (; written < report.results.size(); ++written) {
      rows += written == 0 ? "\n    " : ",\n    ";
      rows += text_of(result_json(report.results[written]));
    }
    std::string whole_text = "{\n";
    const Json head = head_json(report);
    for (const auto& field : head.items()) {
      whole_text += fmt::format("  \"{}\": {},\n", field.key(), text_of(field.value()));
    }
    return whole_text.append("  \"results\": [").append(rows).append("\n  ]\n}\n");
  };
}

}  // namespace collbench
