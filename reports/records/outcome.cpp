#include "reports/records/outcome.h"

#include <array>

#include "base/names.h"

namespace collbench {
namespace {

constexpr auto kStatuses = std::to_array<Spelling>(
    {{"pass"}, {"unchecked"}, {"skipped"}, {"slow"}, {"wrong"}, {"timeout"}, {"error"}});

constexpr auto kVerdicts = std::to_array<Spelling>({
    {"pass"},
    {"unchecked"},
    {"inconclusive"},
    {"slow"},
    {"incomplete"},
    {"error"},
    {"timeout"},
    {"wrong"},
});
constexpr std::array<int, kVerdicts.size()> kExitCodes = {0, 0, 6, 5, 128, 1, 4, 3};

constexpr auto kErrorKinds = std::to_array<Spelling>({
    {"unwritten"},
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
    {"unexplained"},
});

}  // namespace

std::string_view name_of(Status status) { return name_in(kStatuses, status); }
std::string_view name_of(Verdict verdict) { return name_in(kVerdicts, verdict); }
std::string_view name_of(ErrorKind kind) { return name_in(kErrorKinds, kind); }

Status parse_status(std::string_view word) { return parse_name<Status>(kStatuses, word, "status"); }
Verdict parse_verdict(std::string_view word) {
  return parse_name<Verdict>(kVerdicts, word, "verdict");
}
ErrorKind parse_error_kind(std::string_view word) {
  return parse_name<ErrorKind>(kErrorKinds, word, "kind of error");
}

int exit_code(Verdict verdict, int signal) {
  return kExitCodes.at(static_cast<std::size_t>(verdict)) +
         (verdict == Verdict::kIncomplete ? signal : 0);
}

}  // namespace collbench
