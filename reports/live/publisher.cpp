#include "reports/live/publisher.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/errors.h"
#include "reports/live/console.h"

namespace collbench {

std::vector<OutputFile> open_outputs(std::span<const OutputRequest> requests) {
  std::vector<OutputFile> files;
  for (const OutputRequest& request : requests) {
    OutputFile file(request.path);
    for (std::size_t other = 0; other < files.size(); ++other) {
      if (files[other].path() != file.path() || file.path() == "/dev/null") continue;
      throw UsageError(fmt::format("--{} and --{} both write to {}", requests[other].format.name,
                                   request.format.name, file.path().string()));
    }
    files.push_back(std::move(file));
  }
  return files;
}

void refuse_overwriting(std::span<const OutputFile> outputs, std::span<const std::string> inputs) {
  for (const OutputFile& file : outputs) {
    for (const std::string& input : inputs) {
      if (std::error_code unknown; equivalent(file.path(), input, unknown))
        throw UsageError(input + " is both read and written");
    }
  }
}

Publisher::Publisher(std::vector<OutputRequest> requests, std::span<const std::string> inputs)
    : requests_(std::move(requests)), files_(open_outputs(requests_)) {
  refuse_overwriting(files_, inputs);
}

void Publisher::claim(const Report& report) const {
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!files_[i].is_stream()) files_[i].write(requests_[i].format.writer()(report));
  }
}

void Publisher::write(std::span<const Report> reports) const {
  for (const auto& [format, path] : requests_) {
    if (reports.size() > 1 && format.together == nullptr)
      throw UsageError(
          fmt::format("--{} holds one launch, and there are {}", format.name, reports.size()));
  }
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const OutputFormat& format = requests_[i].format;
    files_[i].write(reports.size() == 1 ? format.writer()(reports.front())
                                        : format.together(reports));
  }
}

void Publisher::print(const std::string& text) const {
  Console(std::ranges::any_of(files_, &OutputFile::is_standard_output) ? 2 : 1).print(text);
}

}  // namespace collbench
