#pragma once

#include <cstdint>
#include <string_view>

namespace collbench {

/// Of one case.
enum class Status : std::uint8_t { kPass, kUnchecked, kSkipped, kSlow, kWrong, kTimeout, kError };

/// Of a whole run. Where several apply, the latest in this list stands.
enum class Verdict : std::uint8_t {
  kPass,
  kUnchecked,
  kInconclusive,
  kSlow,
  kIncomplete,
  kError,
  kTimeout,
  kWrong,
};

/// How data was wrong.
enum class ErrorKind : std::uint8_t {
  kUnwritten,
  kStale,
  kMisplaced,
  kMissingContribution,
  kDoubledContribution,
  kWrongOp,
  kPrecision,
  kBitFlip,
  kOverrun,
  kInputChanged,
  kReplicasDiffer,
  kUnexplained,
};

std::string_view name_of(Status status);
std::string_view name_of(Verdict verdict);
std::string_view name_of(ErrorKind kind);

// These throw UsageError.
Status parse_status(std::string_view word);
Verdict parse_verdict(std::string_view word);
ErrorKind parse_error_kind(std::string_view word);

constexpr int kUsageExitCode = 2;

/// An incomplete run's code is 128 plus the `signal` that ended it.
int exit_code(Verdict verdict, int signal = 0);

}  // namespace collbench
