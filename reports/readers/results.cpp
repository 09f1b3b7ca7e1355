#include "reports/readers/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "reports/readers/json_report.h"
#include "reports/readers/log_runs.h"
#include "reports/readers/nccl_tests_json.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// A log's prefix may start with a bracket too.
bool starts_as_json(std::string_view start) {
  return start.starts_with('{') ||
         (start.starts_with('[') && trim(start.substr(1, 255)).starts_with('{'));
}

std::vector<Report> read_file(const std::string& path, const Hints& hints) {
  TextFile file(path);
  Import import(path, hints);
  if (!starts_as_json(file.preview())) {
    read_log(file, import);
  } else if (starts_as_rccl_tests_json(file.preview())) {
    read_rccl_tests_json(file, import);
  } else {
    const Json document = read_json(file);
    if (!document.contains("nccl_version")) return {report_from(document, path)};
    read_nccl_tests_json(document, import);
  }
  return std::move(import).finish();
}

std::vector<std::string> files_in(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    if (!entry.is_directory() && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  if (error) throw UsageError("cannot read {}: {}", path, error.message());
  const auto is_json = [](const std::string& name) { return name.ends_with(".json"); };
  if (std::ranges::any_of(files, is_json)) std::erase_if(files, std::not_fn(is_json));
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

std::vector<std::string> files_at(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths)
    std::ranges::move(files_in(path), std::back_inserter(files));
  return files;
}

std::vector<Report> read_results(const std::string& path, const Hints& hints) {
  const std::vector<std::string> files = files_in(path);
  if (files.empty()) throw UsageError(path + " is a folder with no files");
  std::vector<Report> all;
  for (const std::string& file : files) {
    std::vector<Report> reports = read_file(file, hints);
    for (std::size_t i = 0; i < reports.size(); ++i)
      reports[i].source = reports.size() == 1 ? file : fmt::format("{} (run {})", file, i + 1);
    std::ranges::move(reports, std::back_inserter(all));
  }
  return all;
}

}  // namespace collbench
