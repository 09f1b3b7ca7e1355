#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/errors.h"
#include "kernels/elements/data_type.h"
#include "tests/support/plain_number.h"

namespace collbench {

/// From the type's name, not from the product's table of formats.
inline plain::Type plain_type(DataType dtype) {
  const std::string name(name_of(dtype));
  if (name == "float64") return {64, true, 52};
  if (name == "float32") return {32, true, 23};
  if (name == "float16") return {16, true, 10};
  if (name == "bfloat16") return {16, true, 7};
  if (name.starts_with("float8")) return {8, true, name.back() - '0'};
  return {std::stoi(name.substr(name.find('t') + 1)), name.front() != 'u'};
}

/// Matches a callable that throws a UsageError with `words` in its message.
inline auto refuses(const std::string& words) {
  return testing::ThrowsMessage<UsageError>(testing::HasSubstr(words));
}

}  // namespace collbench
