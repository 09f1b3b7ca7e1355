#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "reports/records/report.h"

namespace collbench {

/// Gives a report's whole text. It may be called again as the report gains results, and may keep
/// work from earlier calls, as a result never changes once it is in the report.
using Writer = std::function<std::string(const Report&)>;

struct OutputFormat {
  std::string_view name;  ///< Its option, without the dashes.
  std::string_view help;
  std::function<Writer()> writer;
  /// For a format that can hold several reports. There is at least one.
  std::string (*together)(std::span<const Report>) = nullptr;
  bool needs_buffers = false;  ///< So only a live run can write it.
};

std::span<const OutputFormat> output_formats();
const OutputFormat& json_format();

Writer json_writer();
Writer junit_writer();
Writer good_hosts_writer();

std::string dump_of(const Report& report);
std::string prometheus_of(const Report& report);
std::string csv_of(std::span<const Report> reports);
std::string gbench_of(std::span<const Report> reports);
std::string html_of(std::span<const Report> reports);
std::string junit_of(std::span<const Report> reports);
std::string markdown_of(std::span<const Report> reports);

}  // namespace collbench
