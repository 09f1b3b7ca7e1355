#include "verify/gate/reporting_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <random>
#include <stdexcept>
#include <vector>

#include "base/text.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// Whether a shell takes all of it as it is, in any quotes or none, apart from those in `also`.
bool is_literal(const fs::path& path, std::string_view also = "") {
  return std::ranges::all_of(path.native(), [&](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return byte >= 0x80 || std::isalnum(byte) != 0 ||
           std::string_view("_-+=:,./@%").find(c) != std::string_view::npos ||
           also.find(c) != std::string_view::npos;
  });
}

/// As near to the folder as can be, since rank 0 may be on another host that shares only that.
fs::path literal_link_to(const fs::path& folder) {
  std::vector<fs::path> places;
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path())
    places.push_back(above);
  std::error_code error;
  places.insert(places.end(), {fs::absolute(fs::temp_directory_path(error), error), "/tmp"});
  for (const fs::path& place : places) {
    if (place.empty() || !is_literal(place)) continue;
    fs::path link = place / fmt::format(".collbench-{:08x}", std::random_device()());
    fs::create_directory_symlink(folder, link, error);
    if (!error) return link;
  }
  throw std::runtime_error(
      fmt::format("cannot make a link to {}: {}; give --out a path that needs no quotes",
                  folder.string(), error.message()));
}

}  // namespace

ReportingCommand::ReportingCommand(std::string command, const fs::path& report)
    : line_(std::move(command)) {
  constexpr std::string_view kPlace = "{report}";
  const bool has_place = line_.find(kPlace) != std::string::npos;
  fs::path path = fs::absolute(report);
  // At the end of the line quotes keep spaces in, and a container may see only the real path.
  if (!is_literal(path, has_place ? "" : " ")) {
    link_ = literal_link_to(path.parent_path());
    path = link_ / path.filename();
  }
  const std::string& word = path.native();
  if (!has_place) line_ = fmt::format("{} --json {}", trim(line_), shell_word(word));
  for (std::size_t at = 0; (at = line_.find(kPlace, at)) != std::string::npos; at += word.size())
    line_.replace(at, kPlace.size(), word);
}

ReportingCommand::~ReportingCommand() {
  if (std::error_code ignored; !link_.empty()) fs::remove(link_, ignored);
}

}  // namespace collbench
