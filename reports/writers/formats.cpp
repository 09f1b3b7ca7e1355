#include "reports/writers/formats.h"

#include <array>

namespace collbench {

namespace {

template <std::string (*Text)(std::span<const Report>)>
OutputFormat of_several(std::string_view name, std::string_view help) {
  return {name, help,
          []() -> Writer { return [](const Report& report) {
                             return Text({&report, 1});
                           }; }, Text};
}

}  // namespace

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
      {"prometheus", "Write metrics for node_exporter's textfile collector", prometheus_writer},
      {"bad-hosts", "Write the hosts that a hang or a health check blames, one a line",
       bad_hosts_writer},
      {"dump", "Write each rank's input and output of each case's last call", dump_writer, nullptr,
       true},
  });
  return kFormats;
}

}  // namespace collbench
