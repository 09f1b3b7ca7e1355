#include "verify/gate/gate.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/version.h"
#include "reports/live/console.h"
#include "reports/records/verdict.h"
#include "reports/writers/view.h"
#include "verify/gate/stopping_rule.h"

namespace collbench {
namespace {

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

GateVerdict launch_pairs(std::array<Launches, 2>& sides, const GateOptions& gate) {
  StoppingRule rule(gate.criteria, gate.budget);
  const Clock::time_point start = Clock::now();
  while (true) {
    const std::size_t first = std::random_device()() % 2;
    for (const std::size_t side : {first, 1 - first}) {
      const Duration began = Clock::now() - start;
      Launches::Outcome launch = sides.at(side).next(start + gate.budget);
      const auto verdict = rule.add(side, std::move(launch), began, Clock::now() - start);
      if (!verdict) continue;
      if (verdict->may_have_hung) sides.at(side).record(verdict->report);
      return *verdict;
    }
  }
}

}  // namespace

int run_gate(const GateOptions& gate, const std::vector<OutputRequest>& outputs,
             const Words& arguments) {
  const Clock::time_point start = Clock::now();
  const std::string started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  // Outputs may be in the folder. If it cannot be made, Launches says why.
  const std::filesystem::path folder = gate.folder;
  std::error_code ignored;
  create_directories(folder, ignored);
  const Publisher publisher(outputs, files_named_in(gate.commands));
  const auto stamped = [&](Report report) {
    report.setup.version = collbench_version();
    report.setup.started = started;
    add_labels(report.setup, gate.labels);
    report.setup.command = arguments;
    report.setup.command.insert(report.setup.command.begin(), "collbench");
    report.elapsed_s = std::chrono::duration<double>(Clock::now() - start).count();
    return report;
  };
  publisher.claim(stamped({.summary = "the gate had not ended"}));
  std::array sides = {Launches(gate.commands[0], folder / kGateSides[0]),
                      Launches(gate.commands[1], folder / kGateSides[1])};
  publisher.print(fmt::format("# launching for up to {}; reports and logs are kept in {}\n",
                              readable_time(gate.budget), gate.folder));
  const GateVerdict verdict = launch_pairs(sides, gate);
  const Report report = stamped(verdict.report);
  publisher.write({&report, 1});
  publisher.print(report.comparison || report.verdict == Verdict::kWrong
                      ? table_of(report)
                      : verdict_line(report) + "\n");
  return exit_code(report.verdict, verdict.signal);
}

int repeat_launches(const std::string& command, const std::string& folder, std::uint64_t count,
                    const Labels& labels) {
  Launches launches(command, folder);
  Console console(1);
  Verdict worst = Verdict::kPass;
  for (std::uint64_t done = 1; done <= count && worst < Verdict::kIncomplete; ++done) {
    auto [report, signal, is_late] = launches.next();
    if (signal != 0) return exit_code(Verdict::kIncomplete, signal);
    add_labels(report.setup, labels);
    if (!labels.empty()) launches.record(report);
    console.print(fmt::format("[{}/{}] {}\n", done, count, verdict_line(report)));
    worst = std::max(worst, report.verdict);
  }
  return exit_code(worst);
}

}  // namespace collbench
