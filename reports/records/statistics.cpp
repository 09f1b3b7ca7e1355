#include "reports/records/statistics.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace collbench {

double quantile(std::span<const double> sorted, double share) {
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return quantile(values, 0.5);
}

Times summarise(std::vector<double> samples, bool single_calls) {
  std::sort(samples.begin(), samples.end());
  const auto count = static_cast<double>(samples.size());
  Times times{.median = quantile(samples, 0.5),
              .mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count,
              .min = samples.front(),
              .max = samples.back()};
  if (single_calls) {
    // A tail is a time that some call took, so these are not interpolated. With too few calls it
    // would only be the longest.
    const auto tail = [&](std::size_t percent) {
      const std::size_t place = (samples.size() * percent + 99) / 100;
      return place < samples.size() ? std::optional(samples[place - 1]) : std::nullopt;
    };
    times.p90 = tail(90);
    times.p99 = tail(99);
  }
  return times;
}

double median_uncertainty(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const double reach = 0.98 / std::sqrt(static_cast<double>(samples.size()));
  const double width = quantile(samples, 0.5 + reach) - quantile(samples, 0.5 - reach);
  return width == 0 ? 0 : width / 2 / quantile(samples, 0.5);
}

std::optional<double> number_of(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole_text = error == std::errc{} && end == text.data() + text.size();
  return is_whole_text && std::abs(value) < 1e18 ? std::optional(value) : std::nullopt;
}

Figures overall_figures(const Result& result) {
  if (result.groups.empty()) return {};
  double total = 0;
  double ranks = 0;
  for (const GroupResult& group : result.groups) {
    total += group.figures.time_us.mean * static_cast<double>(group.ranks.size());
    ranks += static_cast<double>(group.ranks.size());
  }
  const Figures& first = result.groups.front().figures;
  const double speed = first.time_us.median * ranks / total;
  return {{.mean = total / ranks}, first.algbw_gb_s * speed, first.busbw_gb_s * speed};
}

double mean_busbw(const Report& report) {
  double total = 0;
  double cases = 0;
  for (const Result& result : report.results) {
    total += overall_figures(result).busbw_gb_s;
    cases += result.figures || result.bytes == 0 ? 1 : 0;
  }
  return total / std::max(cases, 1.0);
}

}  // namespace collbench
