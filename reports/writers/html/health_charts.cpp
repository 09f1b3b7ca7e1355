#include "reports/writers/html/health_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "reports/writers/cells.h"
#include "reports/writers/html/markup.h"

namespace collbench {
namespace {

constexpr double kNameWidth = 190;
constexpr std::size_t kMostUnitsDrawn = 64;
constexpr std::size_t kMostMembersDrawn = 256;

std::string svg_cell(std::string_view style, double x, double y, double width, double height,
                     double opacity, std::string_view title) {
  return fmt::format(
      R"(<rect class="{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill-opacity="{:.2f}"><title>{}</title></rect>)",
      style, x, y, width, height, opacity, markup_escaped(title));
}

std::string rate_chart(const Health::TransferStage& stage) {
  std::vector<Health::UnitRates> units = stage.units;
  if (units.size() < 3 || stage.gb_s <= 0) return "";
  const bool is_cut = units.size() > kMostUnitsDrawn;
  if (is_cut) {
    std::ranges::stable_sort(units, {}, [](const Health::UnitRates& unit) {
      return std::pair(!unit.is_suspect, std::min(unit.send_gb_s, unit.receive_gb_s));
    });
    units.resize(kMostUnitsDrawn);
  }
  std::ranges::stable_sort(units, {}, &Health::UnitRates::above);
  const AxisScale x{0, 1.25, kNameWidth, 800, false};
  const double bottom = 20.0 * static_cast<double>(units.size()) + 4;
  std::string body;
  for (const int percent : {0, 25, 50, 75, 100, 125})
    body += svg_line(x(percent / 100.0), 0, x(percent / 100.0), bottom,
                     percent == 100 ? "axis" : "grid") +
            text_at(x(percent / 100.0), bottom + 16, "middle", fmt::format("{}%", percent));
  body += svg_line(x(1 - stage.resolution), 0, x(1 - stage.resolution), bottom, "limit");
  double y = -16;
  for (const auto& [name, above, send, receive, is_suspect] : units) {
    y += 20;
    const std::string title = name.empty() ? "unnamed" : name;
    body += text_at(x.from - 8, y + 12, "end",
                    above.empty() ? title : fmt::format("{} · {}", above, title));
    for (const bool sends : {true, false}) {
      const double rate = sends ? send : receive;
      body += svg_cell(is_suspect ? "slow" : "pass", x.from, y + (sends ? 0 : 8),
                       x(rate / stage.gb_s) - x.from, 7, sends ? 0.85 : 0.45,
                       fmt::format("{} {} {:.3g} GB/s", title, sends ? "sends" : "receives", rate));
    }
  }
  return tagged("h2", fmt::format("Against the fleet: {}", stage.name)) +
         svg_figure(fmt::format("What each{} sends (upper bar) and receives (lower), as a share of "
                                "the typical {:.3g} GB/s. Amber is a suspect, and the dashed line "
                                "is the resolution",
                                is_cut ? " of the slowest" : "", stage.gb_s),
                    830, bottom + 24, body);
}

std::string timeline_chart(const Health::OverTime& timeline) {
  std::size_t steps = 1;
  for (const Health::OverTime::Row& row : timeline.units)
    steps = std::max(steps, row.shares.size());
  const double length = static_cast<double>(steps) * timeline.step_s;
  if (length <= 0) return "";
  const double width = 800 / static_cast<double>(steps);
  std::string body;
  double y = 0;
  for (const auto& [name, shares] : timeline.units) {
    body += text_at(kNameWidth - 8, y + 13, "end", name);
    for (std::size_t step = 0; step < shares.size(); ++step) {
      const double share = shares[step];
      if (share <= 0) continue;
      body +=
          svg_cell(share < 0.8 ? "slow" : "pass", kNameWidth + width * static_cast<double>(step), y,
                   0.94 * width, 18, share < 0.8 ? std::min(1.6 * (0.9 - share), 1.0) : 0.3,
                   fmt::format("{} at {:.0f} s: {:.0f}%", name,
                               static_cast<double>(step) * timeline.step_s, 100 * share));
    }
    y += 20;
  }
  for (const double tick : ticks_for(0, length, false)) {
    if (tick <= length)
      body +=
          text_at(kNameWidth + 800 * tick / length, y + 14, "middle", fmt::format("{:g} s", tick));
  }
  return tagged("h2", "Over time") +
         svg_figure(
             "Each one's rate as a share of its usual one. Amber is under 80%, and deeper is "
             "slower. A slow host's partner is slow with it. Blank is untested",
             kNameWidth + 830, y + 22, body);
}

std::string pair_map(const Health& health) {
  if (health.pairs.empty() || health.members.size() > kMostMembersDrawn) return "";
  std::map<std::string_view, std::string_view> racks;
  for (const Health::TransferStage& stage : health.transfers) {
    if (stage.name == "uplinks") continue;
    for (const Health::UnitRates& unit : stage.units) racks[unit.name] = unit.above;
  }
  std::vector<int> order(health.members.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rack_of = [&](int member) { return racks[health.members[member]]; };
  std::ranges::stable_sort(order, {}, rack_of);
  const auto members = static_cast<double>(order.size());
  const double side = std::min(56.0, 800 / members);
  const double left = side >= 12 ? kNameWidth : 0;
  std::vector<double> places(order.size());
  std::string body;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const double at = places[order[i]] = static_cast<double>(i) * side;
    const std::string& name = health.members[order[i]];
    const std::string_view rack = rack_of(order[i]);
    if (i > 0 && rack != rack_of(order[i - 1]))
      body += svg_line(left + at - 1, 0, left + at - 1, members * side, "axis") +
              svg_line(left, at - 1, left + members * side, at - 1, "axis");
    if (left == 0) continue;
    body += text_at(left - 6, at + side / 2 + 4, "end",
                    rack.empty() ? name : fmt::format("{} · {}", rack, name)) +
            fmt::format(R"svg(<g transform="translate({},{}) rotate(-60)">{}</g>)svg",
                        left + at + side / 2 + 4, members * side + 8, text_at(0, 0, "end", name));
  }
  const double best = std::max(
      std::ranges::max(health.pairs, {}, &Health::PairResult::busbw_gb_s).busbw_gb_s, 1e-9);
  for (const auto& [a, b, time, busbw, tests, status] : health.pairs) {
    for (const auto& [row, column] : {std::pair(places[a], places[b]), {places[b], places[a]}}) {
      body += svg_cell(name_of(status), left + column, row, side * 0.95, side * 0.95,
                       status == Status::kPass ? 0.1 + 0.45 * busbw / best : 0.7,
                       fmt::format("{} and {}: {:.3g} GB/s, {}", health.members[a],
                                   health.members[b], busbw, name_of(status)));
      if (side < 44) continue;
      body += "<g class=\"cell\">" +
              text_at(left + column + 0.475 * side, row + 0.475 * side + 4, "middle",
                      status == Status::kWrong ? "wrong" : fmt::format("{:.3g}", busbw)) +
              "</g>";
    }
  }
  const int hosts = static_cast<int>(members * side);
  return tagged("h2", "Pairs") +
         svg_figure(
             "Bus bandwidth of each pair's all_reduce, GB/s. Bluer is faster, amber has a "
             "slow suspect, red is wrong and blank is untried",
             left + hosts + 4, hosts + left * 0.6, body);
}

}  // namespace

std::string health_charts(const Health& health) {
  std::string text;
  for (const Health::TransferStage& stage : health.transfers) text += rate_chart(stage);
  return text + (health.timeline ? timeline_chart(*health.timeline) : "") + pair_map(health);
}

}  // namespace collbench
