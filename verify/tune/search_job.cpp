#include "verify/tune/search_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>
#include <set>
#include <tuple>

#include "base/quantities.h"
#include "reports/records/statistics.h"
#include "verify/tune/algorithm_cases.h"
#include "verify/tune/settings_writer.h"
#include "verify/tune/tuned_cases.h"

namespace collbench {
namespace {

using Trial = AlgorithmSearch::Trial;

/// Of the budget. Fresh launches get the rest, unless there is nothing for them to confirm.
constexpr double kSearchShare = 0.4;

/// A rank that crashes takes the report's last moments with it, so each trial is noted here first.
std::string trial_note_path(const std::string& stage_report) { return stage_report + ".trial"; }

/// What every process works out before the search.
struct SearchPlan {
  TuneOptions tune;
  Launch launch = {};
  bool spans_hosts = false;
  std::string library = {};
  std::vector<Algorithm> algorithms = {};  ///< The candidates.
  std::uint64_t largest_bytes = 0;
};

Words workload_warnings(const WorkloadSummary& workload, int ranks) {
  Words warnings;
  if (workload.trace_ranks != ranks) {
    warnings.push_back(fmt::format("the workload has {}, and the rules are for its groups on {}",
                                   counted(workload.trace_ranks, "rank"), ranks));
  }
  for (const NotReplayed& own : workload.not_replayed) {
    warnings.push_back(
        fmt::format("the step leaves out {}: {}", counted(own.count, "call"), own.reason));
  }
  return warnings;
}

/// Rank 0's part: it decides, and keeps the results.
class SearchLeader {
 public:
  SearchLeader(const SearchPlan& plan, const TunedCases& cases, Recorder& recorder)
      : plan_(plan),
        recorder_(recorder),
        writer_{plan.launch.transport, plan.launch.transport_options, plan.library,
                plan.spans_hosts},
        search_(request_for(cases)) {
    recorder.set_tuning(tuning_);
    if (const int ranks = plan.launch.ranks(); plan.tune.is_workload())
      recorder.warn(workload_warnings(plan.tune.workload(ranks), ranks));
  }

  std::optional<Trial> next() {
    began_ = Clock::now();
    std::optional<Trial> trial = has_failed_ ? std::nullopt : search_.next(began_ - start_);
    if (const std::string& report = plan_.tune.stage_report; !report.empty()) {
      std::ofstream note(trial_note_path(report));
      if (trial) note << name_of(trial->size.collective) << ' ' << trial->algorithm << '\n';
    }
    if (trial) {
      progress_.show(fmt::format("searching, with {:.0f}% of the sizes so far settled",
                                 100 * search_.progress()));
    }
    // A barrier has no data for an audit to vary, and each of its timed calls was checked.
    measurement_ = {.time_us = 0,
                    .has_checked_calls = trial && !traits_of(trial->size.collective).has_data()};
    return trial;
  }

  void add(const Trial& trial, double weight, Result result) {
    if (result.status > Status::kSkipped) return add_failure(trial, std::move(result));
    recorder_.discard(result);
    const bool is_timed = result.status == Status::kPass;
    measurement_.has_checked_calls |= is_timed;
    if (!is_timed) skip_reasons_[trial.size] = result.reason;
    if (trial.is_audit) return;
    if (!is_timed) measurement_.time_us.reset();
    if (measurement_.time_us) *measurement_.time_us += weight * result.figures->time_us.median;
    const SizeKey& size = trial.size;
    CaseRounds& rounds =
        rounds_[{size.collective, size.ranks, trial.algorithm, size.bytes, result.id}];
    rounds.add(std::move(result));
  }

  void end(const Trial& trial) {
    search_.add(trial, measurement_, Clock::now() - began_);
    if (!trial.is_audit || measurement_.is_wrong || measurement_.has_checked_calls) return;
    tuning_.rejected.push_back(
        {std::string(name_of(trial.size.collective)), trial.algorithm,
         fmt::format("at {}, it could not be checked again: {}", size_text(trial.size.bytes),
                     skip_reasons_[trial.size])});
  }

  void finish(std::span<const Case> planned) {
    for (auto& [key, rounds] : rounds_) {
      if (!failed_ids_.contains(rounds.last.id)) recorder_.add(rounds.merged());
    }
    if (!has_failed_) conclude(planned);
    recorder_.set_tuning(tuning_);
  }

 private:
  /// One case's rounds, which are its result's samples.
  struct CaseRounds {
    void add(Result result) {
      result.calls += last.calls;
      result.calls_checked += last.calls_checked;
      result.warmup_calls += last.warmup_calls;
      if (result.elements_checked) *result.elements_checked += last.elements_checked.value_or(0);
      if (result.figures) times.push_back(result.figures->time_us.median);
      last = std::move(result);
    }

    Result merged() const {
      Result result = last;
      if (!result.figures) return result;
      const Times all = summarise(times, false);
      const double speed = last.figures->time_us.median / all.median;
      result.figures = {all, last.figures->algbw_gb_s * speed, last.figures->busbw_gb_s * speed};
      result.samples_us = times;
      result.samples = times.size();
      result.groups.clear();
      return result;
    }

    Result last;
    std::vector<double> times;
  };

  AlgorithmSearch::Request request_for(const TunedCases& cases) const {
    AlgorithmSearch::Request request{
        {}, cases.sizes(plan_.tune.is_workload()), plan_.tune.budget, plan_.tune.is_workload()};
    if (!plan_.tune.stage_report.empty()) {
      request.budget = std::chrono::duration_cast<Duration>(kSearchShare * plan_.tune.budget);
      request.extension = plan_.tune.budget - request.budget;
    }
    for (const Algorithm& algorithm : plan_.algorithms) {
      auto& [names, scope] = request.candidates[algorithm.collective];
      names.push_back(algorithm.name);
      scope = writer_.scope()(algorithm);
    }
    return request;
  }

  void add_failure(const Trial& trial, Result result) {
    const bool is_candidates = result.status == Status::kWrong && !trial.algorithm.empty();
    if (is_candidates && !measurement_.is_wrong) {
      tuning_.rejected.push_back(
          {result.collective, trial.algorithm,
           fmt::format("it gave wrong data in {}: {}", result.id,
                       result.errors.empty() ? result.reason : result.errors.front().message),
           result.repeat});
      recorder_.set_tuning(tuning_);
    }
    if (!is_candidates) {
      has_failed_ = true;
      tuning_.verdict = result.status == Status::kWrong ? Verdict::kWrong : Verdict::kError;
      tuning_.summary = result.id + " failed, so nothing was tuned";
    }
    measurement_.is_wrong = true;
    failed_ids_.insert(result.id);
    recorder_.add(std::move(result));
  }

  /// Empty if the search says something of the library's speed.
  std::string why_inconclusive(bool has_winner) const {
    if (plan_.launch.share_gpu) return "ranks that share a GPU have no meaningful times";
    if (!has_winner && !search_.is_covered())
      return "the search did not end in time; raise --budget";
    return tuning_.sizes.empty() ? "no algorithm could be compared with the default" : "";
  }

  std::string why_not_searched(const SizeKey& size) const {
    const std::string why = search_.why_not_searched(size);
    const auto skip = skip_reasons_.find(size);
    return why.empty() || skip == skip_reasons_.end() ? why
                                                      : fmt::format("{} ({})", why, skip->second);
  }

  void conclude(std::span<const Case> planned) {
    tuning_.caveats = not_searched_notes(
        planned, plan_.algorithms, [&](const SizeKey& size) { return why_not_searched(size); });
    recorder_.warn(tuning_.caveats);
    tuning_.sizes = search_.sizes();
    tuning_.rules = rules_for(tuning_.sizes, writer_.scope());
    tuning_.verdict = Verdict::kInconclusive;
    if (const std::string why = why_inconclusive(!tuning_.rules.empty()); !why.empty()) {
      tuning_ = {.verdict = Verdict::kInconclusive,
                 .summary = "nothing was tuned: " + why,
                 .rejected = tuning_.rejected};
      return;
    }
    const bool is_stage = !plan_.tune.stage_report.empty();
    if (is_stage || tuning_.rules.empty()) {
      tuning_.verdict = Verdict::kPass;
      tuning_.summary =
          tuning_.rules.empty() ? default_is_best_text(tuning_) : "the search has ended";
      if (tuning_.rules.empty()) tuning_.speedup = 1;
    } else {
      const Launcher& launcher = plan_.launch.launcher;
      tuning_.summary = fmt::format(
          "wrote {}, but no gain is confirmed, as that takes fresh launches; start collbench tune "
          "with no launcher, and give it --launcher '{} -n {}'",
          counted(tuning_.rules.size(), "rule"),
          launcher.can_start_mpi() ? launcher.name : "LAUNCHER", launcher.processes);
    }
    if (!is_stage) writer_.write(tuning_, plan_.tune.out);
  }

  const SearchPlan& plan_;
  Recorder& recorder_;
  SettingsWriter writer_;
  AlgorithmSearch search_;
  Tuning tuning_;
  AlgorithmSearch::TrialResult measurement_;  ///< Of the running trial.
  std::map<std::tuple<Collective, int, std::string, std::uint64_t, std::string>, CaseRounds>
      rounds_;
  std::set<std::string> failed_ids_;
  std::map<SizeKey, std::string> skip_reasons_;  ///< The last at each size.
  bool has_failed_ = false;
  Clock::time_point start_ = Clock::now();
  ProgressLine progress_{start_};
  Clock::time_point began_ = start_;  ///< The running trial.
};

void run_search(const SearchPlan& plan, std::span<const Case> planned, Rank& rank,
                CaseRunner& runner, Recorder* recorder) {
  const TunedCases cases(planned, plan.algorithms);
  std::optional<SearchLeader> leader;
  if (recorder != nullptr) leader.emplace(plan, cases, *recorder);
  AlgorithmForcer forcer;
  // Many short rounds show more than a few long ones, as a machine's speed drifts.
  Settings timing = rank.settings;
  timing.patience = std::chrono::milliseconds(20);
  Settings auditing = rank.settings;
  auditing.iters = 2;
  auditing.warmup = 0;
  while (const auto trial = unpack<std::optional<Trial>>(
             rank.control.broadcast(leader ? pack(leader->next()) : ""))) {
    rank.settings = trial->is_audit ? auditing : timing;
    for (const Case& own : trial->is_audit ? cases.audits_at(trial->size) : cases.at(trial->size)) {
      Case item = forcer.forced(own, trial->algorithm);
      // A fault's command must force the algorithm, which a replay's cannot.
      item.terms.origin.reset();
      if (runner.bytes_for(item) > rank.memory_bytes)
        throw std::logic_error(item.id() + " outgrew a search's memory");
      Result result = runner.run(item);
      if (leader) leader->add(*trial, weight_of(own), std::move(result));
    }
    if (leader) leader->end(*trial);
  }
  if (leader) leader->finish(planned);
}

/// It must hold an audit or an added size, whose batches may be longer than a planned case's.
std::uint64_t search_bytes(std::uint64_t largest, const Rank& rank) {
  const std::uint64_t calls = rank.settings.batch_calls;
  const std::uint64_t batch =
      std::max(largest, std::min(rank.device.batch_bytes(), calls * largest));
  constexpr std::uint64_t kGuardsAndSlack = 128 << 10;
  return 2 * batch + calls * (kGuardsAndSlack + 32 * rank.hosts.size());
}

std::vector<Algorithm> candidates_for(const TuneOptions& tune, const Launch& launch,
                                      std::span<const Case> cases) {
  const AlgorithmControl& control = *launch.transport->algorithms;
  std::vector<Algorithm> all = control.list(launch.transport_options);
  const Words names = resolve_algorithms(tune.algorithms, all, cases);
  std::erase_if(all, [&](const Algorithm& algorithm) {
    return std::ranges::count(names, algorithm.name) == 0 ||
           control.scope(algorithm, launch.transport_options) == RuleScope::kNone;
  });
  return all;
}

}  // namespace

JobKind search_job(const TuneOptions& tune) {
  const auto plan = std::make_shared<SearchPlan>(SearchPlan{tune});
  const auto cases_for = [plan](const World& world) {
    std::vector<Case> cases = plan->tune.plan(world);
    plan->launch = world.launch;
    plan->spans_hosts = std::ranges::count(world.hosts, world.hosts[0]) < std::ssize(world.hosts);
    plan->algorithms = candidates_for(plan->tune, world.launch, cases);
    const TunedCases tuned(cases, plan->algorithms);
    tuned.sizes(plan->tune.is_workload());
    plan->largest_bytes = tuned.largest_bytes();
    return cases;
  };
  const auto adaptive = [plan](auto /*hosts*/, const Platform& platform, bool /*is_first*/) {
    plan->library = platform.library;
    return AdaptiveRun{[plan](const Rank& rank) { return search_bytes(plan->largest_bytes, rank); },
                       [plan](auto planned, Rank& rank, CaseRunner& runner, Recorder* recorder) {
                         run_search(*plan, planned, rank, runner, recorder);
                       }};
  };
  return {cases_for, Purpose::kTune, adaptive};
}

JobKind confirming_job(const TuneOptions& tune) {
  return {[tune](const World& world) {
    std::vector<Case> cases = tune.plan(world);
    std::vector<Algorithm> collectives;
    std::vector<SizeKey> sizes;
    for (const std::string& word : *tune.stage_sizes) {
      const std::vector<std::string_view> parts = split(word, ':');
      collectives.push_back({parse_value<Collective>(parts.at(0))});
      sizes.push_back({collectives.back().collective,
                       static_cast<int>(parse_whole(parts.at(1), kStageSizesOption, 1, kMostRanks)),
                       parse_whole(parts.at(2), kStageSizesOption, 0, kLargestSize)});
    }
    const TunedCases tuned(cases, collectives);
    std::set<std::string> ids;
    for (const Case& item : cases) ids.insert(item.id());
    for (const SizeKey& size : sizes) {
      std::ranges::copy_if(tuned.at(size), std::back_inserter(cases),
                           [&](const Case& item) { return ids.insert(item.id()).second; });
    }
    // As in any sweep. A library's scratch memory costs more or less after larger calls.
    if (!tune.is_workload()) std::ranges::stable_sort(cases, {}, &Case::bytes);
    return cases;
  }};
}

std::optional<Tuning::Rejection> unfinished_trial(const std::string& stage_report) {
  Tuning::Rejection trial;
  std::ifstream(trial_note_path(stage_report)) >> trial.collective >> trial.algorithm;
  return trial.algorithm.empty() ? std::nullopt : std::optional(trial);
}

std::string default_is_best_text(const Tuning& tuning) {
  return tuning.caveats.empty()
             ? "the default is already best"
             : fmt::format("the default is already best at the {} searched, but not all were",
                           counted(tuning.sizes.size(), "size"));
}

void ProgressLine::show(const std::string& text) {
  const Clock::time_point now = Clock::now();
  // Lines come ever further apart.
  if (now - last_ < std::max<Duration>(std::chrono::seconds(5), (now - start_) / 10)) return;
  last_ = now;
  fmt::print(stderr, "# {:.0f} s: {}\n", std::chrono::duration<double>(now - start_).count(), text);
}

}  // namespace collbench
