#include "reports/live/recorder.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/standard_output.h"

namespace collbench {

std::vector<Recorder::Output> Recorder::open(const std::vector<OutputRequest>& requests) {
  std::vector<Output> outputs;
  for (OutputFile& file : open_outputs(requests))
    outputs.push_back({std::move(file), requests[outputs.size()].format.writer()});
  return outputs;
}

Recorder::Recorder(Setup setup, const std::vector<OutputRequest>& outputs,
                   std::unique_ptr<View> view, std::function<void(FailureSource)> note_failure)
    : report_{.setup = std::move(setup)},
      outputs_(open(outputs)),
      console_(std::ranges::any_of(outputs_, &OutputFile::is_standard_output, &Output::file)
                   ? 2
                   : standard_output()),
      view_(std::move(view)),
      note_failure_(std::move(note_failure)) {}

void Recorder::claim() {
  const std::scoped_lock lock(mutex_);
  for (Output& output : outputs_) output.older = output.file.read();
  save_snapshot();
}

void Recorder::begin(Setup setup) {
  const std::scoped_lock lock(mutex_);
  if (exit_code_) return;
  report_.setup = std::move(setup);
  if (report_.setup.purpose == Purpose::kSoak) report_.soak.emplace();
  for (Output& output : outputs_) output.older.reset();
  save_snapshot();
  console_.print(view_->heading(report_.setup));
}

void Recorder::resume(Report snapshot) {
  const std::scoped_lock lock(mutex_);
  snapshot.setup.purpose = report_.setup.purpose;
  report_ = std::move(snapshot);
}

void Recorder::update(Result running) {
  const std::scoped_lock lock(mutex_);
  if (exit_code_) return;
  const std::string place =
      report_.setup.cases_planned == 0
          ? "running"
          : fmt::format("{}/{}", report_.results.size() + 1, report_.setup.cases_planned);
  console_.show_progress(fmt::format("[{}] {}", place, running.id));
  running_ = std::move(running);
}

/// Says whether to keep the result. Memory stays constant, as only the first failures are kept.
bool Recorder::count_for_soak(const Result& result) {
  constexpr std::size_t kFailuresKept = 100;
  Soak& soak = *report_.soak;
  const bool skipped = result.status == Status::kSkipped;
  ++(skipped ? soak.cases_skipped : soak.cases_measured);
  soak.calls_checked += skipped ? 0 : result.calls_checked;
  soak.cases_wrong += result.status == Status::kWrong ? 1 : 0;
  // Lines come ever further apart, up to ten minutes.
  const Clock::time_point now = Clock::now();
  if (now - start_ > std::chrono::seconds(10) && now >= progress_due_) {
    progress_due_ = now + std::min<Duration>(now - start_, std::chrono::minutes(10));
    console_.print(soak_progress(soak, std::chrono::duration<double>(now - start_).count()));
  }
  return result.status > Status::kSkipped && report_.results.size() < kFailuresKept &&
         std::ranges::count(report_.results, result.id, &Result::id) == 0;
}

void Recorder::add(Result result) {
  const std::scoped_lock lock(mutex_);
  if (exit_code_) return;
  running_.reset();
  report_.applied.insert(result.applied.begin(), result.applied.end());
  if (!stale_since_) stale_since_ = Clock::now();
  if (report_.soak && !count_for_soak(result)) return;
  console_.print(view_->rows(result));
  report_.results.push_back(std::move(result));
}

void Recorder::discard(const Result& result) {
  const std::scoped_lock lock(mutex_);
  running_.reset();
  report_.applied.insert(result.applied.begin(), result.applied.end());
}

void Recorder::set_drift(std::optional<Soak::Drift> drift) {
  const std::scoped_lock lock(mutex_);
  report_.soak->drift = std::move(drift);
}

void Recorder::set_health(Health health) {
  const std::scoped_lock lock(mutex_);
  if (exit_code_) return;
  report_.applied.insert(health.applied.begin(), health.applied.end());
  report_.health = std::move(health);
}

void Recorder::set_tuning(Tuning tuning) {
  const std::scoped_lock lock(mutex_);
  if (!exit_code_) report_.tuning = std::move(tuning);
}

void Recorder::warn(const std::vector<std::string>& warnings) {
  const std::scoped_lock lock(mutex_);
  report_.setup.warnings.insert(report_.setup.warnings.end(), warnings.begin(), warnings.end());
}

int Recorder::foresee() {
  std::unique_lock lock(mutex_);
  if (exit_code_) return *exit_code_;
  if (stale_since_) save_snapshot();
  judge(std::nullopt);
  if (report_.verdict != Verdict::kWrong) return exit_code(report_.verdict);
  lock.unlock();
  return finish();
}

void Recorder::save_after(Duration delay) {
  // Each save rewrites all results, which in a long run would come to take most of its time.
  constexpr int kRestsPerSave = 10;
  // The watchdog must not wait behind a write that is stuck.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && !exit_code_ && stale_since_ &&
      Clock::now() - *stale_since_ >= std::max(delay, kRestsPerSave * last_save_took_))
    save_snapshot();
}

void Recorder::judge(const std::optional<Interruption>& interruption) {
  report_.elapsed_s = std::chrono::duration<double>(Clock::now() - start_).count();
  conclude(report_, interruption);
}

void Recorder::save_snapshot() {
  stale_since_.reset();
  if (outputs_.empty()) return;
  judge(Interruption{.reason = "the run had not ended"});
  report_.verdict = Verdict::kIncomplete;
  const Clock::time_point start = Clock::now();
  if (const auto problem = write_outputs(false)) throw std::runtime_error(*problem);
  last_save_took_ = Clock::now() - start;
}

std::optional<std::string> Recorder::write_outputs(bool streams) {
  std::optional<std::string> problem;
  for (const Output& output : outputs_) {
    try {
      if (output.file.is_stream() == streams) output.file.write(output.writer(report_));
    } catch (const std::system_error& error) {
      problem = error.what();
    }
  }
  return problem;
}

void Recorder::close_running_case(const Interruption& interruption) {
  const bool wrong = !running_->errors.empty();
  if (!wrong && interruption.verdict < Verdict::kError) return;
  running_->status = Status::kError;
  if (interruption.verdict == Verdict::kTimeout) running_->status = Status::kTimeout;
  if (wrong) running_->status = Status::kWrong;
  running_->reason = interruption.reason;
  for (const auto& [name, value] : running_->qualifiers) {
    if (!report_.tuning || name != "algorithm") continue;
    report_.tuning->rejected.push_back(
        {running_->collective, value, "the search ended while it ran: " + interruption.reason});
  }
  console_.print(view_->rows(*running_));
  report_.results.push_back(std::move(*running_));
}

int Recorder::finish(const std::optional<Interruption>& interruption) {
  const std::scoped_lock lock(mutex_);
  if (exit_code_) return *exit_code_;
  if (interruption && running_) close_running_case(*interruption);
  judge(interruption);
  for (const bool streams : {false, true}) {
    const auto problem = write_outputs(streams);
    if (!problem || report_.verdict >= Verdict::kError) continue;
    // No file that can be written may say `pass` of a run that exits 1.
    judge(Interruption{Verdict::kError, *problem});
    write_outputs(false);
  }
  // A run that never began has no table for the verdict to end.
  if (report_.setup.ranks.empty() && view_->fails_aside()) console_.redirect(2);
  if (interruption && note_failure_) note_failure_(interruption->source);
  console_.print(view_->footer(report_));
  console_.flush(std::chrono::seconds(1));
  exit_code_ = exit_code(report_.verdict, interruption ? interruption->signal : 0);
  return *exit_code_;
}

void Recorder::reject(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  exit_code_ = kUsageExitCode;
  judge(Interruption{Verdict::kError, reason});
  write_outputs(false);
}

int Recorder::amend(const Interruption& interruption) {
  const std::scoped_lock lock(mutex_);
  judge(interruption);
  write_outputs(false);
  return exit_code_.emplace(exit_code(report_.verdict));
}

std::optional<int> Recorder::final_code() {
  const std::scoped_lock lock(mutex_);
  return exit_code_;
}

void Recorder::withdraw() {
  const std::scoped_lock lock(mutex_);
  exit_code_ = kUsageExitCode;
  for (const Output& output : outputs_) {
    if (output.older) {
      output.file.write(*output.older);
    } else if (!output.file.is_stream()) {
      std::filesystem::remove(output.file.path());
    }
  }
}

}  // namespace collbench
