#include "transports/groups/topology_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "base/text_file.h"
#include "transports/groups/topology.h"

namespace collbench {
namespace {

constexpr std::size_t kMostTopologyBytes = std::size_t{32} << 20;
constexpr std::size_t kMostTopologyFiles = 1024;

/// Text that was pasted from a page may also have no-break spaces.
std::string without_comment(std::string_view line) {
  std::string kept;
  for (; !line.empty() && line.front() != '#'; line.remove_prefix(1)) {
    if (static_cast<unsigned char>(line.front()) < ' ' && line.front() != '\t')
      throw UsageError("this is not text, or is UTF-16 with no byte-order mark");
    const bool is_space = line.starts_with("\xC2\xA0");
    if (is_space || line.starts_with("\\#")) line.remove_prefix(1);
    kept += is_space ? ' ' : line.front();
  }
  return kept;
}

/// Such a line is what a spreadsheet makes of an empty row, or puts first to name its separator.
bool says_nothing(std::string_view line) {
  return line.find_first_not_of(" \t,;\"") == std::string_view::npos ||
         (line.starts_with("sep=") && line.size() <= 5);
}

std::vector<TopologyLine> lines_in(std::string_view text, const std::string& path) {
  std::vector<TopologyLine> lines;
  TopologyLine line;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (line.text.empty()) line.place = fmt::format("{}:{}", path, number);
    std::string part;
    line.at_line([&] { part = without_comment(text.substr(0, end)); });
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
    const bool goes_on = trim(part).ends_with('\\');
    line.text += goes_on ? part.substr(0, part.rfind('\\')) : part;
    if (goes_on && !text.empty()) continue;
    if (!says_nothing(line.text)) lines.push_back({std::string(trim(line.text)), line.place});
    line.text.clear();
    if (lines.size() > kMostTopologyLinks)
      throw UsageError("{}: the file is over the limit of {} lines", line.place,
                       kMostTopologyLinks);
  }
  return lines;
}

/// Empty unless the line is an `Include`.
std::string_view included_by(std::string_view line) {
  const std::size_t blank = line.find_first_of(" \t");
  if (blank == std::string_view::npos || !same_name(line.substr(0, blank), "include")) return {};
  const std::string_view path = trim(line.substr(blank));
  const bool is_quoted = path.size() > 2 && path.starts_with('"') && path.ends_with('"');
  return is_quoted ? path.substr(1, path.size() - 2) : path;
}

class IncludeReader {
 public:
  TopologyText read(const std::string& path) && {
    add(path, load(path));
    return std::move(text_);
  }

 private:
  std::string load(const std::string& path) {
    if (text_.files.size() == kMostTopologyFiles)
      throw UsageError("the topology is over the limit of {} files", kMostTopologyFiles);
    text_.files.push_back(path);
    std::string content = TextFile(path).rest(kMostTopologyBytes);
    if ((bytes_ += content.size()) > kMostTopologyBytes)
      throw UsageError("the files are over the limit of {}", readable_bytes(kMostTopologyBytes));
    return content;
  }

  std::string load_included(const std::string& path) {
    std::error_code unknown;
    const auto status = std::filesystem::status(path, unknown);
    // Reading a pipe or a terminal might never end.
    if (exists(status) && !is_regular_file(status)) throw UsageError(path + " is not a file");
    for (const std::string& outer : open_) {
      if (std::filesystem::equivalent(outer, path, unknown))
        throw UsageError("a cycle of includes leads back to " + outer);
    }
    return load(path);
  }

  void add(const std::string& path, std::string_view content) {
    open_.push_back(path);
    for (TopologyLine& line : lines_in(content, path)) {
      const std::string_view name = included_by(line.text);
      if (name.empty()) {
        text_.lines.push_back(std::move(line));
        continue;
      }
      std::string inner = std::filesystem::path(path).parent_path() / name;
      if (inner == "-") inner = "./-";
      std::string included;
      line.at_line([&] { included = load_included(inner); });
      add(inner, included);
    }
    open_.pop_back();
  }

  TopologyText text_;
  Words open_;  ///< Each includes the next.
  std::size_t bytes_ = 0;
};

}  // namespace

TopologyText read_topology_lines(const std::string& path) { return IncludeReader().read(path); }

}  // namespace collbench
