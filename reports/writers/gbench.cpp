// Google Benchmark's JSON, in which a launch is a repetition.

#include <map>

#include "reports/records/json_text.h"
#include "reports/writers/formats.h"

namespace collbench {

std::string gbench_of(std::span<const Report> reports) {
  std::map<std::string_view, std::size_t> places;
  std::vector<std::vector<std::pair<const Result*, double>>> families;
  for (const Report& report : reports) {
    for (const Result& result : report.results) {
      if (!result.figures) continue;
      const std::size_t place = places.try_emplace(result.id, families.size()).first->second;
      if (place == families.size()) families.emplace_back();
      // A comparison's samples are the candidate's launches.
      for (const double time :
           report.comparison ? result.samples_us : std::vector{result.figures->time_us.median})
        families[place].emplace_back(&result, time);
    }
  }
  Json rows = Json::array();
  for (std::size_t family = 0; family < families.size(); ++family) {
    for (std::size_t launch = 0; launch < families[family].size(); ++launch) {
      const Result& result = *families[family][launch].first;
      const double time = families[family][launch].second;
      const double speed = result.figures->time_us.median / time;
      rows.push_back({{"name", result.id},
                      {"family_index", family},
                      {"per_family_instance_index", 0},
                      {"run_name", result.id},
                      {"run_type", "iteration"},
                      {"repetitions", families[family].size()},
                      {"repetition_index", launch},
                      {"threads", 1},
                      {"iterations", result.calls},
                      {"real_time", time},
                      {"cpu_time", time},
                      {"time_unit", "us"},
                      {"bytes_per_second", result.figures->algbw_gb_s * speed * 1e9},
                      {"busbw_gb_s", result.figures->busbw_gb_s * speed}});
      if (result.status > Status::kSlow)
        rows.back().update({{"error_occurred", true}, {"error_message", name_of(result.status)}});
    }
  }
  const Setup& setup = reports.front().setup;
  Json context = {{"date", setup.started},
                  {"host_name", setup.ranks.empty() ? "" : setup.ranks.front().host},
                  {"executable", "collbench"},
                  {"transport", setup.transport},
                  {"world_size", setup.world_size},
                  {"verdict", name_of(reports.front().verdict)}};
  if (const auto& workload = setup.workload) {
    context.update({{"step_time_us", workload->time_us.value_or(0)},
                    {"trace_ranks", workload->trace_ranks},
                    {"shrink", workload->shrink}});
  }
  for (const auto& [key, value] : setup.labels) context["label." + key] = value;
  return json_text({{"context", context}, {"benchmarks", rows}}, 2) + "\n";
}

}  // namespace collbench
