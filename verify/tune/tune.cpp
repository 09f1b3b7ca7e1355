#include "verify/tune/tune.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/errors.h"
#include "base/version.h"
#include "reports/readers/json_report.h"
#include "transports/launch/supervise.h"
#include "verify/gate/launches.h"
#include "verify/tune/algorithm_cases.h"
#include "verify/tune/search_job.h"
#include "verify/tune/settings_writer.h"

namespace collbench {
namespace {

namespace fs = std::filesystem;

/// A search makes it at once, which tells its own refusal from its launcher's exit code 2.
std::string start_note_path(const std::string& stage_report) { return stage_report + ".started"; }

class SilentView final : public View {
 public:
  std::string heading(const Setup& /*setup*/) override { return ""; }
  std::string rows(const Result& /*result*/) override { return ""; }
  std::string footer(const Report& /*report*/) override { return ""; }
};

/// For the launches' reports and the file on trial. Every host must see it, so it is beside --out.
class StageFolder {
 public:
  explicit StageFolder(const std::string& out) {
    std::string name = fs::absolute(out).parent_path() / "collbench-tune-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw UsageError("cannot make a folder beside " + out);
    path = name;
  }
  StageFolder(const StageFolder&) = delete;
  StageFolder& operator=(const StageFolder&) = delete;
  ~StageFolder() {
    if (std::error_code ignored; !is_kept) fs::remove_all(path, ignored);
  }

  fs::path path;
  bool is_kept = false;
};

/// What ended a launch, without the transport and the ranks that follow each summary.
Interruption failure_of(const Report& report, int signal) {
  if (signal != 0) return {Verdict::kIncomplete, fmt::format("signal {} came", signal), signal};
  const std::string ending =
      fmt::format(" ({}, {})", report.setup.transport, counted(report.setup.world_size, "rank"));
  return {std::max(report.verdict, Verdict::kError),
          report.summary.substr(0, report.summary.rfind(ending)), 0, report.suspects};
}

LaunchTimes launch_times(const Report& launch) {
  LaunchTimes times;
  for (const Result& result : launch.results) {
    if (result.status != Status::kPass) continue;
    std::size_t ranks = 0;
    for (const GroupResult& group : result.groups) ranks = std::max(ranks, group.ranks.size());
    times[{parse_value<Collective>(result.collective), static_cast<int>(ranks), result.bytes}] +=
        static_cast<double>(result.weight.value_or(1)) * result.figures->time_us.median;
  }
  return times;
}

/// A case may be skipped in one launch alone, as a barrier is whose check could not tell.
bool is_whole(const LaunchPair& pair, const Tuning& tuning) {
  return std::ranges::equal(pair.plain, pair.tuned,
                            [](auto& a, auto& b) { return a.first == b.first; }) &&
         std::ranges::all_of(tuning.sizes,
                             [&](auto& size) { return pair.plain.contains(key_of(size)); });
}

std::string confirmed_text(const Tuning& tuning, bool is_workload) {
  if (tuning.rules.empty())
    return fmt::format("{}, as far as {} of fresh launches can show", default_is_best_text(tuning),
                       counted(tuning.launch_pairs, "pair"));
  const auto gain = [](const Tuning::Size& size) {
    return size.algorithm.empty() ? 0 : *size.speedup;
  };
  const Tuning::Size& best = *std::ranges::max_element(tuning.sizes, {}, gain);
  const bool has_step_gain = is_workload && tuning.speedup;
  return fmt::format(
      "with {}, {} is {:.2f}x as fast, in {} of fresh launches{}",
      counted(tuning.rules.size(), "rule"),
      has_step_gain ? "a step" : fmt::format("{} at {}", best.collective, size_text(best.bytes)),
      has_step_gain ? *tuning.speedup : *best.speedup, counted(tuning.launch_pairs, "pair"),
      is_workload && !has_step_gain ? ", but no gain was shown for the step" : "");
}

/// Makes a tuning's launches, and reports on them as on one run.
class TuningLauncher {
 public:
  TuningLauncher(const TuneOptions& tune, const RunOptions& options, const Words& arguments)
      : tune_(tune),
        options_(options),
        arguments_(arguments),
        setup_(own_setup({})),
        folder_(tune.out),
        recorder_(setup_, options.outputs, table_view()) {}

  int run() {
    recorder_.claim();
    std::optional<Interruption> trouble;
    try {
      trouble = search();
      if (is_refused_) {
        // As the search did with its own report.
        trouble ? recorder_.reject(trouble->reason) : recorder_.withdraw();
        return kUsageExitCode;
      }
      if (!trouble && tuning_.verdict == Verdict::kPass) trouble = confirm_and_write();
    } catch (const std::exception& error) {
      trouble = {Verdict::kError, error.what()};
    }
    if (tuning_.file.empty()) {
      // What no launch confirmed is not on record as chosen.
      tuning_ = {.verdict = trouble ? trouble->verdict : tuning_.verdict,
                 .summary = trouble ? "nothing was tuned" : tuning_.summary,
                 .rejected = tuning_.rejected};
    }
    recorder_.set_tuning(tuning_);
    return recorder_.finish(trouble);
  }

 private:
  Setup own_setup(Setup setup) const {
    setup.version = collbench_version();
    setup.started = started_;
    setup.command = arguments_;
    setup.command.insert(setup.command.begin(), "collbench");
    setup.purpose = Purpose::kTune;
    setup.labels = options_.labels;
    return setup;
  }

  /// The variables come after the launcher, which need not pass its own on to other hosts.
  std::string command(const std::map<std::string, std::string>& variables,
                      const std::string& more) const {
    std::string line = tune_.launcher + " env";
    for (const auto& [name, value] : variables)
      line += " " + shell_word(fmt::format("{}={}", name, value));
    const std::string program = fs::read_symlink("/proc/self/exe");
    // env would take such a path for one more variable.
    if (program.find('=') != std::string::npos) line += " nice -n 0";
    line += " " + shell_word(program);
    for (const std::string& word : arguments_) {
      if (word != "--") line += " " + shell_word(word);
    }
    return line + " " + more;
  }

  std::string no_report_text(int code, bool has_started) const {
    if (has_started || tune_.launcher.empty())
      return fmt::format("the search exited {} with no report, after any message above", code);
    return fmt::format(
        "the launcher {} exited {} before the search began, after any message above; {}",
        quote(tune_.launcher), code,
        code == 127
            ? "check its spelling, and that every host has collbench at the same path"
            : "check its options, and that every host sees " + folder_.path.parent_path().string());
  }

  std::optional<Interruption> search() {
    const std::string path = folder_.path / "search.json";
    const std::string line =
        command({}, fmt::format("{} {}", kStageReportOption, shell_word(path)));
    const ProcessExit ending = supervise({"/bin/sh", "-c", line}, STDERR_FILENO);
    const bool has_started = fs::exists(start_note_path(path));
    is_refused_ = ending.code == kUsageExitCode && has_started;
    if (is_refused_)
      return fs::exists(path) ? std::optional(failure_of(read_json_report(path), 0)) : std::nullopt;
    Report report{Verdict::kError,
                  no_report_text(ending.code, has_started),
                  {.transport = std::string(name_of(options_.launch.transport))}};
    if (fs::exists(path)) report = read_json_report(path);
    setup_ = own_setup(report.setup);
    // A search that never began has no heading.
    setup_.ranks.empty() ? recorder_.resume({.setup = setup_}) : recorder_.begin(setup_);
    for (const Result& result : report.results) recorder_.add(result);
    tuning_ = report.tuning.value_or(Tuning{});
    const bool has_ended =
        tuning_.verdict != Verdict::kIncomplete && ending.signal == 0 &&
        (report.verdict < Verdict::kIncomplete || report.verdict == Verdict::kWrong);
    if (has_ended) return std::nullopt;
    if (report.verdict == Verdict::kIncomplete)
      report.summary = fmt::format("the search exited {} with no verdict", ending.code);
    Interruption trouble = failure_of(report, ending.signal);
    if (auto trial = unfinished_trial(path); trial && ending.signal == 0) {
      trial->reason = "the search ended while it ran: " + trouble.reason;
      trouble.reason += fmt::format(
          "; {} was running with the algorithm {}, so try --algorithms "
          "without it",
          trial->collective, trial->algorithm);
      const auto is_same = [&](const Tuning::Rejection& own) {
        return own.collective == trial->collective && own.algorithm == trial->algorithm;
      };
      if (std::ranges::none_of(tuning_.rejected, is_same)) tuning_.rejected.push_back(*trial);
    }
    return trouble;
  }

  std::optional<Interruption> confirm_and_write() {
    const SettingsWriter writer{parse_transport(setup_.transport),
                                options_.launch.transport_options, setup_.transport_version,
                                hosts_of(setup_).size() > 1};
    if (!tuning_.rules.empty()) {
      Tuning on_trial = tuning_;
      writer.write(on_trial, folder_.path / "settings");
      if (auto trouble = launch_pairs(on_trial.environment)) return trouble;
      const Confirmation outcome =
          confirm_rules(tuning_, pairs_, writer.scope(), tune_.is_workload());
      if (outcome != Confirmation::kDecided) {
        tuning_.verdict = Verdict::kInconclusive;
        tuning_.summary = fmt::format(
            "nothing was tuned: {} of fresh launches {} {}; raise {}",
            counted(pairs_.size(), "pair"),
            outcome == Confirmation::kUndecided ? "varied too much to confirm or rule out"
                                                : "cannot confirm",
            counted(on_trial.rules.size(), "rule"),
            pairs_.size() == tune_.most_pairs ? "--launches" : "--budget");
        return std::nullopt;
      }
      tuning_.summary = confirmed_text(tuning_, tune_.is_workload());
    }
    writer.write(tuning_, tune_.out);
    return std::nullopt;
  }

  std::optional<Interruption> launch_pairs(const std::map<std::string, std::string>& variables) {
    std::string more = fmt::format("--transport {} {} {{report}} {} ", setup_.transport,
                                   kStageReportOption, kStageSizesOption);
    for (const Tuning::Size& size : tuning_.sizes)
      more += fmt::format("{}:{}:{},", size.collective, size.ranks, size.bytes);
    more.pop_back();
    std::array sides = {Launches(command({}, more), folder_.path / "default"),
                        Launches(command(variables, more), folder_.path / "tuned")};
    const Clock::time_point deadline = start_ + tune_.budget;
    ProgressLine progress(start_);
    Duration longest = {};
    while (pairs_.size() < tune_.most_pairs && Clock::now() + 2 * longest < deadline) {
      LaunchPair pair;
      const std::size_t first = std::random_device()() % 2;
      for (const std::size_t side : {first, 1 - first}) {
        const Clock::time_point began = Clock::now();
        // Only its own watchdog ends a launch, as one that the budget cut short might have hung.
        const auto [report, signal, is_late] = sides.at(side).next();
        longest = std::max<Duration>(longest, Clock::now() - began);
        if (signal != 0 || report.verdict != Verdict::kPass)
          return failed_launch(report, signal, side == 1);
        (side == 1 ? pair.tuned : pair.plain) = launch_times(report);
      }
      if (is_whole(pair, tuning_)) pairs_.push_back(std::move(pair));
      progress.show(fmt::format("confirming, with {} of at most {} pairs of launches done",
                                pairs_.size(), tune_.most_pairs));
    }
    return std::nullopt;
  }

  Interruption failed_launch(const Report& report, int signal, bool is_tuned) {
    Interruption trouble = failure_of(report, signal);
    if (signal != 0) return trouble;
    // The commands that repeat its faults name the file on trial.
    folder_.is_kept = true;
    for (const Result& result : report.results) {
      if (result.status <= Status::kSkipped) continue;
      recorder_.add(result);
      for (const Tuning::SizeRange& rule : tuning_.rules) {
        if (is_tuned && rule.collective == result.collective && rule.first_bytes <= result.bytes &&
            result.bytes <= rule.last_bytes)
          tuning_.rejected.push_back({rule.collective, rule.algorithm,
                                      fmt::format("a fresh launch gave {} for {}",
                                                  name_of(Status(result.status)), result.id),
                                      result.repeat});
      }
    }
    const std::string launch = fmt::format("a fresh launch {} the file (see {})",
                                           is_tuned ? "with" : "without", folder_.path.string());
    trouble.reason = trouble.verdict == Verdict::kWrong
                         ? "nothing was tuned, as that was in " + launch
                         : fmt::format("in {}: {}", launch, trouble.reason);
    return trouble;
  }

  const TuneOptions& tune_;
  const RunOptions& options_;
  const Words& arguments_;
  Clock::time_point start_ = Clock::now();
  std::string started_ = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  Setup setup_;
  StageFolder folder_;
  Recorder recorder_;
  Tuning tuning_;
  std::vector<LaunchPair> pairs_;
  bool is_refused_ = false;
};

void require_own_file(const TuneOptions& tune, std::span<const OutputRequest> outputs) {
  const std::string& out = tune.out;
  const OutputFile file(out);
  if (file.is_stream()) throw UsageError("--out must be a file, as a library is to read it");
  for (const OutputRequest& output : outputs) {
    if (OutputFile(output.path).path() == file.path())
      throw UsageError("--out and --{} both write to {}", output.format.name, out);
  }
  require_replaceable(out, tune.launcher);
}

}  // namespace

int run_tuning(const TuneOptions& tune, RunOptions options, const Words& arguments) {
  if (options.list)
    return run_job(with_algorithms({tune.plan}, tune.algorithms, options.launch), options,
                   arguments);
  options.launch.forces_algorithms = !tune.stage_sizes;
  // The file is for any program, so nothing excuses wrong data.
  std::erase_if(options.selection.profile, [](const Rule& rule) {
    return rule.kind == Rule::Kind::kExpectFailure || rule.kind == Rule::Kind::kTolerance;
  });
  if (!tune.stage_report.empty()) {
    options.outputs = {{json_format(), tune.stage_report}};
    if (!tune.stage_sizes) {
      std::ofstream(start_note_path(tune.stage_report)).close();
      return run_job(search_job(tune), options, arguments,
                     {[] { return std::make_unique<SilentView>(); }});
    }
    // Noise lives between launches, so many short ones show more than a few long ones.
    options.settings.patience = std::chrono::milliseconds(200);
    return run_job(confirming_job(tune), options, arguments);
  }
  const Launcher launcher = find_launcher();
  if (launcher.process == 0) require_own_file(tune, options.outputs);
  if (launcher.kind == Launcher::Kind::kNone) return TuningLauncher(tune, options, arguments).run();
  if (!tune.launcher.empty())
    throw UsageError("--launcher is for a collbench that no launcher started; drop " +
                     launcher.name);
  return run_job(search_job(tune), options, arguments);
}

}  // namespace collbench
