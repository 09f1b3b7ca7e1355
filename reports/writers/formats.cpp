#include "reports/writers/formats.h"

#include <array>

#include "reports/records/verdict.h"

namespace collbench {
namespace {

template <std::string (*kText)(const Report&)>
Writer stateless() {
  return kText;
}

template <std::string (*kText)(std::span<const Report>)>
OutputFormat of_several(std::string_view name, std::string_view help) {
  const Writer writer = [](const Report& report) { return kText({&report, 1}); };
  return {name, help, [writer] { return Writer(writer); }, kText};
}

template <std::vector<std::string> (*kHosts)(const Report&)>
std::string host_lines(const Report& report) {
  std::string text;
  for (const std::string& host : kHosts(report)) text += host + "\n";
  return text;
}

}  // namespace

Writer good_hosts_writer() { return host_lines<good_hosts>; }

const OutputFormat& json_format() {
  static const OutputFormat kFormat{"json", "Write the report; - is standard output", json_writer};
  return kFormat;
}

std::span<const OutputFormat> output_formats() {
  static const auto kFormats = std::to_array<OutputFormat>({
      json_format(),
      {"junit", "Write the cases as JUnit XML", junit_writer, junit_of},
      of_several<html_of>("html", "Write a page with charts, which needs nothing else"),
      of_several<markdown_of>("markdown", "Write a summary for a pull request"),
      of_several<csv_of>("csv", "Write a row for each case"),
      of_several<gbench_of>("gbench", "Write Google Benchmark's JSON, with a row for each launch"),
      {"prometheus", "Write metrics for node_exporter's textfile collector",
       stateless<prometheus_of>},
      {"bad-hosts", "Write the hosts that a hang or a health check blames, one a line",
       stateless<host_lines<bad_hosts>>},
      {"dump", "Write each rank's input and output of each case's last call", stateless<dump_of>,
       nullptr, true},
  });
  return kFormats;
}

}  // namespace collbench
