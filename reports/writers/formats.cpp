#include "reports/writers/formats.h"

#include <array>

namespace collbench {

std::span<const OutputFormat> output_formats() {
  static constexpr auto kFormats = std::to_array<OutputFormat>({
      {"json", "Write the report; - is standard output", json_writer},
      {"junit", "Write the cases as JUnit XML", junit_writer},
      {"prometheus", "Write metrics for node_exporter's textfile collector", prometheus_writer},
      {"bad-hosts", "Write the hosts that a hang or a health check blames, one a line",
       bad_hosts_writer},
      {"dump", "Write each rank's input and output of each case's last call", dump_writer},
  });
  return kFormats;
}

}  // namespace collbench
