#pragma once

// A dump or a profile is a few top-level values and one long list. It is read as JSON values,
// whether it is JSON or a pickle, and the list is handed over an item at a time.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "reports/traces/trace_file.h"

namespace collbench::traces {

class ItemReader {
 public:
  virtual ~ItemReader() = default;
  /// Whether to keep the value of `key`, in an item of which `so_far` has been kept.
  virtual bool wants(std::string_view key, const nlohmann::json& so_far) const = 0;
  virtual void take(const nlohmann::json& item) = 0;
};

/// Both return those top-level values that a reader needs, with an empty list for each list that
/// was handed over. They throw a UsageError for a file that is cut, damaged or over a limit.
nlohmann::json read_json_document(TraceFile& file, ItemReader& entries, ItemReader& trace_events);
/// Nothing in a pickle is run: one that names a class or a function is refused.
nlohmann::json read_pickle_document(TraceFile& file, ItemReader& entries);

// A field of a trace may be absent or of any type, so these never throw.

/// Null where there is none.
const nlohmann::json& field(const nlohmann::json& object, std::string_view key);
const nlohmann::json& element(const nlohmann::json& list, std::size_t index);
/// Empty unless it is a string.
std::string_view text_in(const nlohmann::json& value);
/// A number that is not negative, or a string of its digits.
std::optional<std::uint64_t> whole_in(const nlohmann::json& value);
/// A list of such numbers, or a string such as "[0, 8]". None if that was cut with "...".
std::optional<std::vector<std::uint64_t>> wholes_in(const nlohmann::json& value);
std::optional<std::uint64_t> digits_in(std::string_view text, int base = 10);

}  // namespace collbench::traces
