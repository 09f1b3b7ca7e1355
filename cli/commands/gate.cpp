#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/options/stored_options.h"
#include "verify/gate/launches.h"

namespace collbench {
namespace {

using Clock = Launches::Clock;

constexpr const char* kGateUsage =
    R"(Usage: collbench gate --baseline 'CMD' --candidate 'CMD' [OPTIONS]

Launches two collbench command lines in pairs, in random order, until the candidate is shown to be
slower (exit code 5) or not (0), or the budget ends (6). Each CMD is for a shell, with its launcher
and environment. The gate adds --json FILE at its end, or puts the file in place of {report}.
)";

constexpr const char* kGateExamples =
    R"(  collbench gate --baseline 'collbench all_reduce --sizes 1M:1G:x32 --nccl-lib old/' \
    --candidate 'collbench all_reduce --sizes 1M:1G:x32 --nccl-lib new/' --markdown gate.md
)";

constexpr std::array kSides = {"baseline", "candidate"};

/// Any word of the command lines may be a file that they read, such as a config or a script.
Words files_named_in(const std::array<std::string, 2>& commands) {
  Words files;
  for (const std::string& command : commands) {
    // The second pass finds a name that has spaces.
    for (const std::string_view breaks : {" \t\n'\"=;&|<>()", "'\""}) {
      std::string lines = command;
      std::ranges::replace_if(
          lines, [&](char c) { return breaks.find(c) != breaks.npos; }, '\n');
      for (const std::string_view word : split(lines, '\n')) {
        if (word != "-" && !word.starts_with("/dev/std")) files.emplace_back(word);
      }
    }
  }
  return files;
}

class Gate {
 public:
  Gate(const std::array<std::string, 2>& commands, const std::filesystem::path& folder,
       Criteria criteria, std::chrono::nanoseconds budget)
      : launches_{Launches(commands[0], folder / kSides[0]),
                  Launches(commands[1], folder / kSides[1])},
        criteria_(std::move(criteria)),
        end_(Clock::now() + budget) {
    criteria_.is_paired = true;
  }

  Report run() {
    std::optional<SequentialTest> looks;
    const Clock::time_point start = Clock::now();
    for (int pairs = 0; pairs < SequentialTest::kMostPairs &&
                        (pairs == 0 || Clock::now() + (Clock::now() - start) / pairs < end_);) {
      if (!launch_pair()) break;
      if (++pairs == 1) {
        // No number of launches mends unlike set-ups or a missing case.
        Report first = judge(SequentialTest::kLastRisk);
        if (first.contrast->rows.empty() ||
            std::ranges::count(first.contrast->rows, Contrast::Outcome::kMissing,
                               &Contrast::Row::outcome) > 0)
          return first;
        looks.emplace(first.contrast->rows.size());
      }
      if (const std::optional<double> risk = looks->after(pairs)) {
        if (Report report = judge(*risk); report.verdict != Verdict::kInconclusive) return report;
      }
    }
    if (stopped_) return *stopped_;
    if (sides_[0].empty())
      return {Verdict::kInconclusive,
              "the budget ended before one pair of launches had; raise --budget"};
    Report report = judge(SequentialTest::kLastRisk);
    if (report.verdict == Verdict::kInconclusive)
      report.summary = "the budget ended, and " + report.summary;
    return report;
  }

  int signal() const { return signal_; }

 private:
  Report judge(double risk) {
    criteria_.risk = risk;
    return compare(sides_[0], sides_[1], criteria_);
  }

  /// False if the gate must end. A pair counts only when both of its launches have ended.
  bool launch_pair() {
    std::array<Report, 2> pair;
    const std::size_t first = std::random_device()() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      const Clock::time_point start = Clock::now();
      auto [report, signal, is_late] = launches_.at(side).next(end_);
      const Clock::duration took = Clock::now() - start;
      signal_ = signal;
      if (report.verdict >= Verdict::kError || signal != 0) {
        report.summary = report.verdict >= Verdict::kError
                             ? fmt::format("the {}: {}", kSides.at(side), report.summary)
                             : fmt::format("signal {} came", signal);
        report.verdict = std::max(report.verdict, Verdict::kIncomplete);
        stopped_ = std::move(report);
        return false;
      }
      // The budget may cut any launch short, but one that is far overdue may have hung.
      if (is_late && took > 3 * longest_ + std::chrono::seconds(2)) {
        stopped_ = {Verdict::kInconclusive,
                    fmt::format("the budget ended {} into a launch of the {}, which may have hung",
                                readable_time(took), kSides.at(side))};
        launches_.at(side).record(*stopped_);
      }
      if (is_late) return false;
      longest_ = std::max(longest_, took);
      for (Result& result : report.results) result.samples_us = {};
      pair.at(side) = std::move(report);
    }
    for (const std::size_t side : {0, 1}) sides_.at(side).push_back(std::move(pair.at(side)));
    return true;
  }

  std::array<Launches, 2> launches_;
  Criteria criteria_;
  Clock::time_point end_;
  Clock::duration longest_ = {};
  std::array<std::vector<Report>, 2> sides_;
  std::optional<Report> stopped_;  ///< By a launch that failed or hung, or a signal.
  int signal_ = 0;
};

}  // namespace

int gate_command(const Words& arguments) {
  std::array<std::string, 2> commands;
  std::chrono::nanoseconds budget = std::chrono::minutes(5);
  const std::tm now = fmt::gmtime(std::time(nullptr));
  std::string folder = fmt::format("gate-{:%Y%m%d-%H%M%S}-{}", now, getpid());
  Criteria criteria;
  std::vector<OutputRequest> outputs;
  const OptionGroup launching{
      "Launching",
      {{"--baseline", "CMD", "The command line to compare with",
        last([&](auto text) { commands[0] = text; })},
       {"--candidate", "CMD", "The one on trial", last([&](auto text) { commands[1] = text; })},
       {"--budget", "TIME", "Longest time for all launches (default 5m)",
        last([&](auto text) { budget = parse_duration(text, "--budget"); })},
       {"--out", "DIR", "Where to keep each launch's report and log (default: a new gate-*)",
        last([&](auto text) { folder = text; })}}};
  parse_command_line(
      {kGateUsage, {launching, criteria_options(criteria), format_options(outputs)}, kGateExamples},
      {arguments.begin() + 1, arguments.end()});
  if (trim(commands[0]).empty() || trim(commands[1]).empty())
    throw UsageError("gate needs --baseline 'CMD' and --candidate 'CMD'");

  const Clock::time_point start = Clock::now();
  // Outputs may be in the folder. If it cannot be made, Launches says why.
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const Publisher publisher(outputs, files_named_in(commands));
  const auto stamped = [&](Report report) {
    report.setup.version = collbench_version();
    report.setup.started = fmt::format("{:%FT%TZ}", now);
    report.setup.command = arguments;
    report.setup.command.insert(report.setup.command.begin(), "collbench");
    report.elapsed_s = std::chrono::duration<double>(Clock::now() - start).count();
    return report;
  };
  publisher.claim(stamped({.summary = "the gate had not ended"}));
  Gate gate(commands, folder, criteria, budget);
  publisher.print(fmt::format("# launching for up to {}; reports and logs are kept in {}\n",
                              readable_time(budget), folder));
  const Report report = stamped(gate.run());
  publisher.write({&report, 1});
  publisher.print(report.contrast || report.verdict == Verdict::kWrong
                      ? table_of(report)
                      : verdict_line(report) + "\n");
  return exit_code(report.verdict, gate.signal());
}

}  // namespace collbench
