#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/output_file.h"
#include "reports/live/console.h"
#include "reports/live/publisher.h"
#include "reports/records/verdict.h"
#include "reports/writers/view.h"

namespace collbench {

/// Collects a run's results as they come, prints them, and keeps the files on disk current. Until
/// the run ends they read `incomplete`. Any thread may call any method.
class Recorder {
 public:
  /// `setup` is as much as is known so far. Throws a UsageError if an output cannot be written.
  /// `note_failure` hears what interrupted the run before the view is asked for its footer.
  Recorder(Setup setup, const std::vector<OutputRequest>& outputs, std::unique_ptr<View> view,
           std::function<void(FailureSource)> note_failure = {});

  /// Replaces any older files at once, so that no crash can leave one to pass for this run's.
  void claim();

  /// Prints the heading.
  void begin(Setup setup);
  /// Takes over from another process's recorder, which got as far as `snapshot`.
  void resume(Report snapshot);
  /// What to report of the running case if it never ends.
  void update(Result running);
  void add(Result result);
  /// Ends the running case with no record but the demands that it met.
  void discard(const Result& result);
  void set_drift(std::optional<Soak::Drift> drift);
  void set_health(Health health);
  void set_tuning(Tuning tuning);
  /// For what is learnt after the start. It adds to the report's warnings.
  void warn(const std::vector<std::string>& warnings);

  /// Rewrites the files if they have been out of date for `delay`, or longer if saving is slow.
  void save_after(Duration delay);

  /// Saves the results, and returns the exit code that `finish` would. If nothing could still
  /// change that, it finishes.
  int foresee();

  /// Writes the files, prints the verdict and returns the exit code. Only the first call counts.
  int finish(const std::optional<Interruption>& interruption = {});

  /// Ends a run that was refused as bad usage before it began, and puts the older files back.
  void withdraw();

  /// The same for a mistake in the launch, which the files then report.
  void reject(const std::string& reason);

  /// Writes the files, but neither streams nor the table, and returns the exit code.
  int amend(const Interruption& interruption);

  /// Empty until the run has been ended.
  std::optional<int> final_code();

 private:
  struct Output {
    OutputFile file;
    Writer writer;
    std::optional<std::string> older = {};
  };

  static std::vector<Output> open(const std::vector<OutputRequest>& requests);
  void judge(const std::optional<Interruption>& interruption);
  void save_snapshot();
  bool count_for_soak(const Result& result);
  void close_running_case(const Interruption& interruption);
  std::optional<std::string> write_outputs(bool streams);

  std::mutex mutex_;
  Clock::time_point start_ = Clock::now();
  Report report_;
  std::optional<Result> running_;
  std::vector<Output> outputs_;
  Console console_;
  std::unique_ptr<View> view_;
  std::function<void(FailureSource)> note_failure_;
  std::optional<Clock::time_point> stale_since_;
  Duration last_save_took_ = {};
  Clock::time_point progress_due_ = start_;
  std::optional<int> exit_code_;
};

}  // namespace collbench
