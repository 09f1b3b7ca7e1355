#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace collbench {

/// The whole text as a date: ISO 8601, what `date`, `ctime`, git and mail print, "5 March 2026",
/// "25/03/2026" or "@1772712000". With no time it is midnight, and with no zone it is in UTC.
/// Throws a UsageError that starts with `what` and gives the cause, which may be an ambiguity.
std::chrono::sys_seconds parse_date(std::string_view text, std::string_view what);

/// Empty where `parse_date` would throw.
std::optional<std::chrono::sys_seconds> find_date(std::string_view text);

/// "2026-03-05T12:00:00Z".
std::string iso_date(std::chrono::sys_seconds date);

}  // namespace collbench
