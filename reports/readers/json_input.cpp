#include "reports/readers/json_input.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "base/text_file.h"

namespace collbench {
namespace {

/// The parser copes with any depth, but copying or printing what it gives does not.
bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= kDeepestJson; ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth > kDeepestJson;
}

}  // namespace

nlohmann::ordered_json read_json(TextFile& file) {
  const std::string& path = file.path();
  file.preview();
  const std::string text = file.rest(kLargestJson);
  if (is_too_deep(text))
    throw UsageError(fmt::format("{} is nested over {} deep", path, kDeepestJson));
  try {
    return nlohmann::ordered_json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    if (message.find("end of input") != std::string_view::npos ||
        message.find("missing closing quote") != std::string_view::npos)
      throw UsageError(path + " is cut short");
    throw UsageError(
        fmt::format("{} is not valid JSON: {:.200}", path, message.substr(message.find(']') + 2)));
  }
}

}  // namespace collbench
