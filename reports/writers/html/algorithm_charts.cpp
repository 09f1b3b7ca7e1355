#include "reports/writers/html/algorithm_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reports/writers/html/charts.h"
#include "reports/writers/html/markup.h"

namespace collbench {
namespace {

using TimesBySize = std::map<std::uint64_t, Times>;
/// The default has an empty name, and so comes first.
using TimesByAlgorithm = std::map<std::string, TimesBySize>;

std::map<std::string, TimesByAlgorithm> times_by_variant(const Report& report) {
  std::map<std::string, TimesByAlgorithm> variants;
  for (const Result& result : report.results) {
    if (!result.figures || result.status != Status::kPass || result.bytes == 0) continue;
    std::string title =
        fmt::format("{} {}{}{}", result.collective, result.dtype,
                    result.op == "none" ? "" : " " + result.op, result.in_place ? " in place" : "");
    std::string algorithm;
    for (const auto& [key, value] : result.qualifiers) {
      if (key == "algorithm") algorithm = value;
      if (key != "algorithm") title += fmt::format(" {}={}", key, value);
    }
    variants[title][algorithm][result.bytes] = result.figures->time_us;
  }
  return variants;
}

void add_algorithm_curves(const std::string& name, const TimesBySize& own, const TimesBySize& plain,
                          std::vector<Curve>& times, std::vector<Curve>& speeds) {
  const auto sane = [](double value) { return std::clamp(value, 1e-6, 1e12); };
  times.push_back({name.empty() ? "default" : name, {}});
  speeds.push_back(times.back());
  for (const auto& [bytes, time] : own) {
    const auto place = static_cast<double>(bytes);
    times.back().points.push_back({place, sane(time.median), sane(time.min), sane(time.max)});
    if (!plain.contains(bytes)) continue;
    const double speed = sane(plain.at(bytes).median / time.median);
    speeds.back().points.push_back({place, speed, speed, speed});
  }
}

}  // namespace

std::string algorithm_charts(const Report& report) {
  constexpr std::size_t kMostVariants = 40;
  std::string text;
  std::size_t variants = 0;
  for (const auto& [title, algorithms] : times_by_variant(report)) {
    if (!algorithms.contains("")) continue;
    if (++variants > kMostVariants)
      return text + tagged("p", "There are more curves than are drawn.", "note");
    const TimesBySize& plain = algorithms.at("");
    text += tagged("h2", title);
    for (auto next = std::next(algorithms.begin()); next != algorithms.end();) {
      std::vector<Curve> times;
      std::vector<Curve> speeds;
      add_algorithm_curves("", plain, plain, times, speeds);
      for (; next != algorithms.end() && times.size() < kMostCurves; ++next)
        add_algorithm_curves(next->first, next->second, plain, times, speeds);
      for (std::size_t i = 0; i < times.size(); ++i)
        text += tagged("span", times[i].name, fmt::format("key c{}", i)) + " ";
      text +=
          "<div class=\"pair\">" +
          curve_chart("Speed over the default's in the search, by size in bytes", speeds, false) +
          curve_chart("Time of a call, µs, by size in bytes", times, true) + "</div>\n";
    }
  }
  return text;
}

}  // namespace collbench
