#include "reports/readers/log_failures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "reports/readers/import.h"

namespace collbench {
namespace {

constexpr auto kWrongDataPhrases =
    std::to_array<std::string_view>({"Got invalid buffer", "DATA VALIDATION ERROR"});

constexpr auto kHangPhrases = std::to_array<std::string_view>({"Test timeout"});

/// A tool or a library may print these in the middle of another's line.
constexpr auto kToolPhrases =
    std::to_array<std::string_view>({"Test NCCL failure", "Test CUDA failure", "Test HIP failure",
                                     "Test MPI failure", "MPI call failed", "*** An error occurred",
                                     "*** MPI_ERR", "exited on signal", "Process received signal"});

constexpr auto kCrashPhrases = std::to_array<std::string_view>(
    {// The tools.
     "Hip error: ", "Application error code", "CUDA call '", "CUDA error: ", "Failed: NCCL Error",
     "Failed: RCCL Error", "Invalid number of GPUs", "number of requested GPUs",
     "Could Not Allocate Memory",
     // MPI libraries and their launchers.
     "An error occurred in MPI", "Fatal error in ", "terminated with signal", "Caught signal ",
     "died from signal", "KILLED BY SIGNAL", "unable to launch",
     "unable to find the specified executable", "not enough slots available", "lost communication",
     "unable to reliably start", "exiting improperly", "execution has been reached",
     "APPLICATION TIMED OUT", "execvp error",
     // Schedulers.
     "DUE TO TIME LIMIT", "DUE TO NODE FAILURE", "DUE TO PREEMPTION", "oom-kill", "oom_kill event",
     "OOMKilled", "execve(", "Unable to create step", "Unable to allocate resources",
     "PBS: job killed", "TERM_RUNLIMIT", "TERM_MEMLIMIT", "DeadlineExceeded",
     "exceeded the maximum execution time",
     // Shells and runtimes.
     "Segmentation fault", "Bus error", "Illegal instruction", "Floating point exception",
     "Killed: 9", "(core dumped)", "terminate called", "error while loading shared libraries",
     "Memory access fault by GPU"});

constexpr auto kExitPhrases = std::to_array<std::string_view>(
    {"Test failure", "non-zero status", "non-zero exit code", "MPI_ABORT was invoked",
     "called MPI_Abort", "BAD TERMINATION", "CANCELLED AT", "Job step aborted", "Force Terminated",
     "forcing job termination", "ChildFailedError", "Job failed: ", "The operation was canceled",
     "killing job", "Sending Ctrl-C", "timeout: sending signal", "Finished: ABORTED"});

/// A number follows each of these, and it may be 0.
constexpr auto kExitCodePhrases =
    std::to_array<std::string_view>({"with exit code ", "returned exit code ", "exited with code ",
                                     "exited with status ", "exit codes: ", "exit status "});

/// What follows the phrase. One that opens a quotation is a script's search for it.
std::optional<std::string_view> after_phrase(std::string_view line,
                                             std::span<const std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    const std::size_t at = line.find(phrase);
    if (at != std::string_view::npos && (at == 0 || (line[at - 1] != '"' && line[at - 1] != '\'')))
      return line.substr(at + phrase.size());
  }
  return std::nullopt;
}

/// A shell's "Killed", alone or as in "job.sh: line 4: 4100 Killed   mpirun ...".
bool names_a_signal(const LogLine& line) {
  return std::ranges::any_of(std::array{"Killed", "Terminated", "Aborted"}, [&](const char* name) {
    return line.text == name || (has(line.whole, name) && has(line.whole, ": line "));
  });
}

/// Scripts miss other files and go on unharmed.
bool misses_a_program(std::string_view line) {
  return (line.ends_with("command not found") || line.ends_with(": No such file or directory")) &&
         std::ranges::any_of(std::array{"_perf: ", "_perf_mpi: ", "/osu_", ": osu_",
                                        "IMB-MPI1: ", "mpirun: ", "mpiexec: "},
                             [&](const char* name) { return has(line, name); });
}

bool has_failing_status(std::string_view line) {
  const std::optional<std::string_view> code = after_phrase(line, kExitCodePhrases);
  // Slurm also calls harmless things errors, but those name no task.
  return after_phrase(line, kExitPhrases) || (code && code->find_first_of("-123456789") == 0) ||
         (has(line, "Assertion ") && line.ends_with(" failed.")) ||
         (has(line, "make") && has(line, ": *** ") && has(line, "Error ")) ||
         (has(line, "srun: error: ") && (has(line, ": task ") || has(line, ": tasks ")));
}

/// A script's echoed command, or the title of a commit that it checked out.
bool is_echo(const LogLine& line) {
  return line.text.starts_with("+ ") || line.text.starts_with("++") ||
         line.text.starts_with("$ ") || has(line.whole, "HEAD is now at ");
}

/// NCCL's own messages, and comments.
bool is_remark(const LogLine& line) {
  if (has(line.whole, "NCCL INFO") || has(line.whole, "NCCL WARN")) return true;
  return line.is_comment && !line.text.starts_with("collbench: ") && !has(line.text, "[error]");
}

}  // namespace

std::optional<LoggedFailure> failure_in(const LogLine& line) {
  if (!line.is_comment && is_echo(line)) return std::nullopt;
  const auto saying = [&](Verdict verdict) {
    return Interruption{verdict, fmt::format("the log says '{}'", line.whole.substr(0, 200))};
  };
  if (after_phrase(line.whole, kWrongDataPhrases)) return LoggedFailure{saying(Verdict::kWrong)};
  // CTest says what its limit is in nearly the same words.
  if (has(line.whole, "Test timeout computed")) return std::nullopt;
  if (after_phrase(line.whole, kHangPhrases)) return LoggedFailure{saying(Verdict::kTimeout)};
  if (after_phrase(line.whole, kToolPhrases)) return LoggedFailure{saying(Verdict::kError)};
  if (is_remark(line)) return std::nullopt;
  if (after_phrase(line.whole, kCrashPhrases)) return LoggedFailure{saying(Verdict::kError)};
  if (has_failing_status(line.whole) || names_a_signal(line) || misses_a_program(line.whole))
    return LoggedFailure{saying(Verdict::kError), true};
  return std::nullopt;
}

}  // namespace collbench
