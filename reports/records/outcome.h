#pragma once

#include <array>
#include <cstdint>

#include "base/names.h"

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

template <>
inline constexpr NameTable kNamesOf<Status> = {
    "status", {{"pass"}, {"unchecked"}, {"skipped"}, {"slow"}, {"wrong"}, {"timeout"}, {"error"}}};
template <>
inline constexpr NameTable kNamesOf<Verdict> = {"verdict",
                                                {{"pass"},
                                                 {"unchecked"},
                                                 {"inconclusive"},
                                                 {"slow"},
                                                 {"incomplete"},
                                                 {"error"},
                                                 {"timeout"},
                                                 {"wrong"}}};
template <>
inline constexpr NameTable kNamesOf<ErrorKind> = {"kind of error",
                                                  {{"unwritten"},
                                                   {"stale"},
                                                   {"misplaced"},
                                                   {"missing_contribution"},
                                                   {"doubled_contribution"},
                                                   {"wrong_op"},
                                                   {"precision"},
                                                   {"bit_flip"},
                                                   {"overrun"},
                                                   {"input_changed"},
                                                   {"replicas_differ"},
                                                   {"unexplained"}}};

constexpr int kUsageExitCode = 2;

/// An incomplete run's code is 128 plus the `signal` that ended it.
constexpr int exit_code(Verdict verdict, int signal = 0) {
  constexpr std::array kExitCodes = {0, 0, 6, 5, 128, 1, 4, 3};
  return kExitCodes.at(static_cast<std::size_t>(verdict)) +
         (verdict == Verdict::kIncomplete ? signal : 0);
}

}  // namespace collbench
