#include "reports/records/report.h"

#include <fmt/format.h>

namespace collbench {

std::string id_of(const Result& result) {
  const char* const placement = result.dtype == "none" ? "none" : result.in_place ? "in" : "out";
  std::string id = fmt::format("{}/{}/{}/{}/{}", result.collective, result.dtype, result.op,
                               result.bytes, placement);
  for (const auto& [key, value] : result.qualifiers) id += fmt::format("/{}={}", key, value);
  return id;
}

}  // namespace collbench
