#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace collbench {

using Json = nlohmann::ordered_json;

/// On one line, unless it has an `indent`. Host names, settings and library messages need not be
/// UTF-8, so bytes that are not are replaced.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace collbench
