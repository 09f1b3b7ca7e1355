#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace collbench {

/// The user asked for something malformed or impossible. Thrown before anything is measured.
/// Every other exception means a broken environment. Wrong data is a result, never an exception.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  template <typename First, typename... Rest>
  UsageError(fmt::format_string<First, Rest...> text, First&& first, Rest&&... rest)
      : runtime_error(fmt::format(text, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

/// Whose library failed, where an exit code depends on it.
enum class FailureSource : std::uint8_t { kOther, kDevice, kTransport };

/// A broken environment, with the library that is at fault.
class RunError : public std::runtime_error {
 public:
  RunError(FailureSource source, const std::string& message)
      : runtime_error(message), source_(source) {}
  FailureSource source() const { return source_; }

 private:
  FailureSource source_;
};

inline FailureSource source_of(const std::exception& error) {
  const auto* const known = dynamic_cast<const RunError*>(&error);
  return known != nullptr ? known->source() : FailureSource::kOther;
}

/// One of collbench's own exit codes, and for an error its source.
struct ExitStatus {
  int code;
  FailureSource source = FailureSource::kOther;
};

}  // namespace collbench
