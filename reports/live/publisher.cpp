#include "reports/live/publisher.h"

#include <algorithm>

#include "base/errors.h"
#include "reports/live/console.h"

namespace collbench {

std::vector<OutputFile> open_outputs(std::span<const OutputRequest> requests) {
  std::vector<OutputFile> files;
  for (const OutputRequest& request : requests) {
    OutputFile file(request.path);
    for (std::size_t other = 0; other < files.size(); ++other) {
      if (files[other].path() != file.path() || file.path() == "/dev/null") continue;
      throw UsageError("--{} and --{} both write to {}", requests[other].format.name,
                       request.format.name, file.path().string());
    }
    files.push_back(std::move(file));
  }
  return files;
}

void refuse_overwriting(std::span<const std::string> outputs, std::span<const std::string> inputs) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  for (const std::string& output : outputs) {
    const fs::path file = output == "-" ? "/dev/stdout" : fs::weakly_canonical(output, unknown);
    // A terminal or /dev/null may be both.
    if (!is_regular_file(file, unknown)) continue;
    for (const std::string& input : inputs) {
      if (equivalent(file, input == "-" ? "/dev/stdin" : input, unknown))
        throw UsageError((input == "-" ? output : input) + " is both read and written");
    }
  }
}

void refuse_overwriting(std::span<const OutputFile> outputs, std::span<const std::string> inputs) {
  std::vector<std::string> paths;
  for (const OutputFile& file : outputs)
    paths.push_back(file.is_standard_output() ? "-" : file.path().string());
  refuse_overwriting(paths, inputs);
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
      throw UsageError("--{} holds one launch, and there are {}", format.name, reports.size());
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
