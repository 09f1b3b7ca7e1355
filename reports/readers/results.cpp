#include "reports/readers/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "reports/readers/json_report.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// Takes out a terminal's colours, and the no-break spaces of text that was copied from a page.
std::string_view as_plain_text(std::string_view line, std::string& room) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  if (line.find('\x1b') == std::string_view::npos && line.find(kNoBreak) == std::string_view::npos)
    return line;
  room.clear();
  while (!line.empty()) {
    std::size_t taken = 1;
    if (line.starts_with("\x1b[")) {
      taken = std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1;
    } else if (line.starts_with(kNoBreak)) {
      taken = kNoBreak.size();
      room += ' ';
    } else {
      room += line.front();
    }
    line.remove_prefix(taken);
  }
  return room;
}

/// Takes off what mpirun --tag-output, srun -l, mpiexec -l and CI systems add.
std::string_view without_tags(std::string_view line, std::string& room) {
  constexpr auto kNone = std::string_view::npos;
  if (line.find("]<std") != kNone) {
    room.clear();
    for (std::size_t tag = 0;
         (tag = line.find("]<std")) != kNone && line.find(">:", tag) != kNone;) {
      room += line.substr(0, std::min(line.rfind('[', tag), tag));
      line.remove_prefix(line.find(">:", tag) + 2);
    }
    line = room += line;
  }
  line = trim(line);
  if (line.size() > 20 && line[4] == '-' && line[10] == 'T' && line.find('Z') < 30)
    line = trim(line.substr(line.find('Z') + 1));
  const std::size_t digits = line.find_first_not_of("0123456789", line.starts_with('[') ? 1 : 0);
  if (digits == kNone || digits == 0 || line[digits] != (line.starts_with('[') ? ']' : ':'))
    return line;
  return digits + 1 == line.size() || line[digits + 1] == ' ' ? trim(line.substr(digits + 1))
                                                              : line;
}

void read_log(TextFile& file, Import& import) {
  const std::array readers = {nccl_tests_reader(import), osu_reader(import), imb_reader(import)};
  LogReader* current = nullptr;
  std::array<std::string, 2> rooms;
  while (const std::optional<std::string_view> raw = file.line()) {
    const std::string_view line = without_tags(as_plain_text(*raw, rooms[0]), rooms[1]);
    if (line.empty()) continue;
    for (const auto& reader : readers) {
      if (reader.get() == current || !reader->begins(line)) continue;
      if (current != nullptr) current->end();
      current = reader.get();
    }
    if (current != nullptr) current->take(line);
  }
  if (current != nullptr) current->end();
}

std::vector<Report> read_file(const std::string& path, const Hints& hints) {
  TextFile file(path);
  Import import(path, hints);
  if (!file.preview().starts_with('{')) {
    read_log(file, import);
    return std::move(import).finish();
  }
  const nlohmann::ordered_json document = read_json(file);
  if (!document.contains("nccl_version")) return {report_from(document, path)};
  read_nccl_tests_json(document, import);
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
