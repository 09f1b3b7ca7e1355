#include "reports/traces/read_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "reports/traces/document.h"
#include "reports/traces/flight_recorder.h"
#include "reports/traces/merge.h"
#include "reports/traces/nccl_log.h"
#include "reports/traces/profile_calls.h"

namespace collbench {
namespace traces {
namespace {

enum class TraceFormat : std::uint8_t { kNcclLog, kFlightRecorder, kProfile };

constexpr std::string_view kHowToRecord =
    "To record one, run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL, dump PyTorch's "
    "Flight Recorder, or use torch.profiler with record_shapes=True";

std::string_view advice_for(TraceFormat format) {
  if (format == TraceFormat::kNcclLog)
    return "Run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL "
           "NCCL_DEBUG_FILE=nccl.%h.%p.log";
  if (format == TraceFormat::kFlightRecorder)
    return "Run the job on PyTorch 2.4 or later with TORCH_FR_BUFFER_SIZE=2000, and dump it after "
           "some steps";
  return "Profile some steps of the job with record_shapes=True and CPU activities";
}

/// A log's lines may begin with a bracket too.
bool starts_as_json(std::string_view start) {
  start = trim(start);
  if (start.starts_with('[')) return trim(start.substr(1)).starts_with('{');
  const bool is_log = start.find("NCCL INFO ") != std::string_view::npos &&
                      start.find("\"traceEvents\"") == std::string_view::npos;
  return start.starts_with('{') && !is_log;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
        files.push_back(entry.path());
      checked_ranks(files.size(), folder);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw UsageError("cannot read {}: {}", folder, error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

class TraceReader {
 public:
  void read_path(const std::string& path) {
    std::error_code is_missing;
    if (!std::filesystem::is_directory(path, is_missing)) {
      const std::string_view fault = read_file(path);
      if (!fault.empty()) throw UsageError("{} {}. {}", path, fault, kHowToRecord);
      return;
    }
    const std::vector<std::string> files = files_in(path);
    const std::size_t others = std::ranges::count_if(
        files, [&](const std::string& file) { return !read_file(file).empty(); });
    if (others == files.size()) throw UsageError("{} holds no trace. {}", path, kHowToRecord);
    other_files_ += others;
  }

  Workload finish(const std::vector<std::string>& paths) {
    if (format_ == TraceFormat::kNcclLog) log_.finish();
    if (other_files_ > 0)
      job_.assume(fmt::format("A folder has {} with no trace in it, passed over.",
                              counted(other_files_, "file")));
    Workload workload = job_.ranks.empty() ? Workload() : merge_ranks(job_);
    // A barrier needs no sizes, so it is all that is left of a trace without them.
    const bool has_data = std::ranges::any_of(
        workload.calls, [](const WorkloadCall& call) { return !call.tensors.empty(); });
    if (has_data || (!workload.calls.empty() && workload.not_replayed.empty())) return workload;
    std::string cause = job_.torn_lines > 0 ? "its lines are torn" : "it records no collective";
    const auto most = std::ranges::max_element(workload.not_replayed, {}, &NotReplayed::count);
    if (most != workload.not_replayed.end())
      cause = fmt::format("{} ({})", most->reason, counted(most->count, "call"));
    throw UsageError("nothing in {} can be replayed: {}. {}", listed(paths), cause,
                     advice_for(format_.value_or(TraceFormat::kNcclLog)));
  }

  /// Why the file is no trace, or nothing if it is one.
  std::string_view read_file(const std::string& path) {
    std::error_code is_missing;
    const std::filesystem::path real = std::filesystem::canonical(path, is_missing);
    if (!is_missing && !files_read_.insert(real).second) return {};
    TraceFile file(path);
    if (file.start().empty()) return "is empty";
    if (file.start().starts_with("\x28\xB5\x2F\xFD"))
      throw UsageError("{} is compressed with zstd. Unpack it with `zstd -d`, or record it as gzip",
                       path);

    FlightRecorderReader dump(path, job_);
    if (file.start().starts_with('\x80')) {
      if (!dump.finish(read_pickle_document(file, dump)))
        return "is a pickle, but no Flight Recorder dump";
      require_format(TraceFormat::kFlightRecorder, path);
    } else if (starts_as_json(file.start())) {
      ProfileEvents profile(path, job_);
      const nlohmann::json top = read_json_document(file, dump, profile);
      const bool is_dump = dump.finish(top);
      if (!is_dump && !add_profile(profile, top, job_))
        return "is neither a PyTorch profile nor a Flight Recorder dump";
      require_format(is_dump ? TraceFormat::kFlightRecorder : TraceFormat::kProfile, path);
    } else {
      if (!log_.read(file)) return "is no trace of collectives";
      // A job's ordinary output, with no calls in it, often lies beside its dumps.
      if (log_.has_calls()) require_format(TraceFormat::kNcclLog, path);
    }
    return {};
  }

 private:
  void require_format(TraceFormat format, const std::string& path) {
    if (!format_) {
      format_ = format;
      first_path_ = path;
    }
    if (format != format_) {
      throw UsageError(
          "{} and {} are different kinds of trace, which would count each call twice. "
          "Give the files of one kind",
          first_path_, path);
    }
  }

  JobTrace job_;
  NcclLogReader log_{job_};
  std::set<std::string> files_read_;
  std::size_t other_files_ = 0;
  std::optional<TraceFormat> format_;
  std::string first_path_;
};

}  // namespace
}  // namespace traces

Workload read_trace(const std::vector<std::string>& paths) {
  traces::TraceReader reader;
  for (const std::string& path : paths) reader.read_path(path);
  return reader.finish(paths);
}

bool holds_trace(const std::string& path) try {
  std::error_code is_missing;
  return std::filesystem::is_regular_file(path, is_missing) &&
         traces::TraceReader().read_file(path).empty();
} catch (const UsageError&) {
  return false;
}

}  // namespace collbench
