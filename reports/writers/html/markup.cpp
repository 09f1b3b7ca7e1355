#include "reports/writers/html/markup.h"

#include <fmt/format.h>

#include "reports/writers/cells.h"

namespace collbench {

std::string tagged(std::string_view tag, std::string_view text, std::string_view style) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     style.empty() ? "" : fmt::format(" class=\"{}\"", style),
                     markup_escaped(text));
}

std::string text_at(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", x, y, anchor,
                     markup_escaped(text));
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format(R"(<line class="{}" x1="{}" y1="{}" x2="{}" y2="{}"/>)", style, x1, y1, x2,
                     y2);
}

std::string svg_figure(std::string_view title, double width, double height,
                       const std::string& body) {
  return fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" style="max-width:{1}px" role="img" aria-label="{0}">{3}</svg></figure>)",
      markup_escaped(title), width, height, body);
}

std::vector<double> ticks_for(double least, double most, bool is_log) {
  std::vector<double> ticks;
  if (is_log) {
    const int first = static_cast<int>(std::floor(std::log10(least)));
    const int last = std::max(static_cast<int>(std::ceil(std::log10(most))), first + 1);
    for (int power = first; power <= last; ++power) ticks.push_back(std::pow(10, power));
    return ticks;
  }
  most = std::max(most, 1e-6);
  const double decade = std::pow(10, std::floor(std::log10(most / 5)));
  const double step = decade * (most <= 5 * decade    ? 1
                                : most <= 10 * decade ? 2
                                : most <= 25 * decade ? 5
                                                      : 10);
  for (int tick = 0; (tick - 1) * step < most; ++tick) ticks.push_back(tick * step);
  return ticks;
}

}  // namespace collbench
