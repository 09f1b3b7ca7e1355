#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "reports/writers/formats.h"

namespace collbench {

struct OutputRequest {
  OutputFormat format;
  std::string path;
};

/// Throws a UsageError if one cannot be written, or two are the same.
std::vector<OutputFile> open_outputs(std::span<const OutputRequest> requests);

/// Throws a UsageError if an output would replace one of the inputs, under any of its names. `-` is
/// the file, if any, that standard output or input is redirected to.
void refuse_overwriting(std::span<const std::string> outputs, std::span<const std::string> inputs);
void refuse_overwriting(std::span<const OutputFile> outputs, std::span<const std::string> inputs);

/// Writes reports that are already whole.
class Publisher {
 public:
  /// Throws a UsageError if an output would replace one of the `inputs`.
  explicit Publisher(std::vector<OutputRequest> requests, std::span<const std::string> inputs = {});

  /// Replaces older files, and leaves streams for the end.
  void claim(const Report& report) const;

  /// Throws a UsageError, before it writes any, if a format cannot hold that many reports.
  void write(std::span<const Report> reports) const;

  /// On standard output, unless a report goes there.
  void print(const std::string& text) const;

 private:
  std::vector<OutputRequest> requests_;
  std::vector<OutputFile> files_;
};

}  // namespace collbench
