#include "reports/writers/html/share_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "reports/writers/html/charts.h"
#include "reports/writers/html/markup.h"
#include "reports/writers/shares.h"

namespace collbench {
namespace {

constexpr std::size_t kMostShareBars = 20;

struct ShareBar {
  std::string name;
  double share = 0;
  std::size_t colour = 0;
};

std::string share_bars(std::string_view title, const std::vector<ShareBar>& bars) {
  const AxisScale x{0, 1, 470, 940, false};
  std::string body;
  double y = 2;
  for (const auto& [name, share, colour] : bars) {
    body +=
        text_at(x.from - 10, y + 13, "end", name.size() > 70 ? name.substr(0, 67) + "..." : name);
    body += fmt::format(R"(<rect class="c{}" x="{}" y="{}" width="{:.1f}" height="17"/>)", colour,
                        x.from, y, std::max(x(share) - x.from, 1.0));
    body += text_at(x(share) + 6, y + 13, "start", fmt::format("{:.1f}%", 100 * share));
    y += 22;
  }
  return svg_figure(title, 1000, y, body);
}

}  // namespace

std::string share_chart(const Report& report) {
  std::map<std::string, std::size_t> places;
  std::vector<ShareBar> collectives;
  std::vector<ShareBar> cases;
  for (const auto& [result, share] : shares_of(report)) {
    if (share == 0) break;
    const std::size_t place = places.try_emplace(result->collective, places.size()).first->second;
    if (place == collectives.size())
      collectives.push_back({result->collective, 0, place % kMostCurves});
    collectives[place].share += share;
    if (cases.size() < kMostShareBars) cases.push_back({result->id, share, place % kMostCurves});
  }
  if (cases.empty()) return "";
  std::ranges::stable_sort(collectives, std::greater{}, &ShareBar::share);
  return tagged("h2", "Where the time goes") +
         share_bars("Share of the communication, by collective", collectives) +
         share_bars("The largest cases", cases);
}

}  // namespace collbench
