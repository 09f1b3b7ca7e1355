#include "verify/job/supervised_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/standard_output.h"
#include "reports/readers/json_report.h"
#include "transports/control/checksum.h"
#include "transports/launch/processes.h"
#include "verify/watch/failure_detector.h"

namespace collbench {
namespace {

constexpr const char* kStatusNote = "/status";
constexpr const char* kTroubleNote = "/trouble";

/// The ranks find it in their environment.
class NoteFolder {
 public:
  NoteFolder() {
    std::vector<std::string> places = {environment().temporary_folder, "/tmp", "."};
    // In an allocation, mpirun may start rank 0 on another host.
    if (environment().find("SLURM_JOB_ID")) places.insert(places.begin(), ".");
    for (const std::string& place : places) {
      path_ = std::filesystem::absolute(place) / ".collbench-XXXXXX";
      if (mkdtemp(path_.data()) == nullptr) continue;
      setenv(Environment::kSupervisorVariable, path_.c_str(), 1);
      return;
    }
    throw std::runtime_error("cannot make a temporary folder; set TMPDIR");
  }
  NoteFolder(const NoteFolder&) = delete;
  NoteFolder& operator=(const NoteFolder&) = delete;
  ~NoteFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

template <typename T>
void write_note(const char* name, const T& value) {
  if (const auto& folder = environment().supervisor_folder)
    std::ofstream(*folder + name, std::ios::binary) << with_checksum(pack(value));
}

/// Empty unless a rank wrote all of it.
template <typename T>
std::optional<T> read_note(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto note = verify_checksum(std::string(std::istreambuf_iterator<char>(file), {})).message;
  return note ? std::optional(unpack<T>(*note)) : std::nullopt;
}

bool is_json_file(const OutputRequest& output) {
  return output.format.name == json_format().name && output.path != "-" &&
         std::filesystem::is_regular_file(output.path);
}

void resume_from_snapshot(const std::vector<OutputRequest>& outputs, Recorder& recorder) {
  const auto json = std::ranges::find_if(outputs, is_json_file);
  if (json != outputs.end()) recorder.resume(read_json_report(json->path));
}

}  // namespace

ExitStatus supervise_ranks(const Launch& launch, const Words& arguments,
                           const std::vector<OutputRequest>& outputs, Recorder& recorder) {
  const NoteFolder folder;
  const bool is_diverted = standard_output() != STDOUT_FILENO;
  restore_library_output();
  const ProcessExit ending = run_under_launcher(launch, arguments);
  if (is_diverted) divert_library_output();

  const std::optional<ExitStatus> status = read_note<ExitStatus>(folder.path() + kStatusNote);
  const int signalled = exit_code(Verdict::kIncomplete);
  if (status && status->code == kUsageExitCode) recorder.withdraw();
  if (status && status->code < signalled) return *status;
  if (status && ending.signal != 0) return {signalled + ending.signal};
  if (status && status->code == ending.code) return *status;

  resume_from_snapshot(with_snapshot(outputs, folder.path()), recorder);
  if (ending.signal != 0) {
    return {recorder.finish(Interruption{
        Verdict::kIncomplete, fmt::format("signal {} came", ending.signal), ending.signal})};
  }
  const Interruption trouble =
      read_note<Interruption>(folder.path() + kTroubleNote)
          .value_or(Interruption{
              Verdict::kError,
              fmt::format(
                  "mpirun ended with code {} and no verdict, as when a rank crashes or a library "
                  "aborts",
                  ending.code)});
  if (!status) return {recorder.finish(trouble)};
  // Rank 0 took mpirun's signal for the user's, and has written to the streams already.
  fmt::print(stderr, "collbench: {}\n", trouble.reason);
  return {recorder.amend(trouble)};
}

std::vector<OutputRequest> with_snapshot(std::vector<OutputRequest> outputs,
                                         const std::optional<std::string>& folder) {
  if (folder && !outputs.empty() && std::ranges::none_of(outputs, is_json_file))
    outputs.push_back({json_format(), *folder + "/snapshot"});
  return outputs;
}

void tell_supervisor(ExitStatus status) {
  // Writing it again would leave it empty for a moment, in which mpirun may kill this process.
  const auto& folder = environment().supervisor_folder;
  if (folder && !read_note<ExitStatus>(*folder + kStatusNote)) write_note(kStatusNote, status);
}

void tell_supervisor(const Interruption& trouble) { write_note(kTroubleNote, trouble); }

}  // namespace collbench
