#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "reports/readers/json_report.h"
#include "verify/health/campaign.h"
#include "verify/job/job.h"
#include "verify/plan/sweep.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

constexpr const char* kHealthUsage = R"(Usage: collbench health [OPTIONS]

Finds the bad host, rank or link. It runs checked all_reduce calls over the whole job, inside each
host, between pairs of hosts and along rails, and retests suspects with good partners. On one host
it pairs the ranks. It drains nothing.
)";

constexpr const char* kHealthExamples =
    R"(  srun --ntasks-per-node 8 collbench health --bad-hosts bad.txt --good-hosts good.txt
  collbench health --expect-gpus 8 --min-busbw 200GB/s --nagios
  mpirun collbench health --budget 5m --all-pairs --baseline accepted.json
)";

constexpr std::uint64_t kSmallSize = 8;

struct HealthOptions {
  HealthTerms terms;
  std::chrono::nanoseconds budget = 30s;
  std::optional<std::uint64_t> size;
  std::string baseline;
  bool nagios = false;
};

OptionGroup health_options(HealthOptions& own, RunOptions& run) {
  return {
      "Health",
      {{"--budget", "TIME", "Longest time for the check, once started (default 30s)",
        last([&](auto text) { own.budget = parse_duration(text, "--budget"); })},
       {"--tolerance", "PERCENT",
        "How much slower than the typical group is slow (default 10%);\nnoise widens it",
        last([&](auto text) { own.terms.tolerance = parse_percent(text, "--tolerance"); })},
       {"--sizes", "SIZE", "The one size that is compared (default: 256M on GPUs, else 1M)",
        last([&](auto text) { own.size = parse_size(text, "--sizes"); })},
       {"--all-pairs", "", "Give no pass unless every pair was tried", set(own.terms.all_pairs)},
       {"--baseline", "FILE", "An earlier health report, to catch a fleet that is slow all over",
        last([&](auto text) { own.baseline = text; })},
       output_option(
           {"good-hosts", "Write the hosts that were cleared, one a line", good_hosts_writer},
           run.outputs),
       {"--nagios", "",
        "Print one line, and exit 0 (OK), 1 (slow), 2 (wrong data or a\nhang) or 3 (no verdict)",
        set(own.nagios)}}};
}

/// They still parse, so that the error can say why they do not apply.
void hide_unfit_options(Syntax& syntax) {
  for (OptionGroup& group : syntax.groups) {
    for (Option& option : group.options) {
      for (const char* const name : {"--check", "--combine", "--dump", "--filter", "--list"})
        option.is_hidden |= option.names == name;
    }
  }
}

std::vector<Health::Stage> read_baseline(const std::string& path, const Platform& platform,
                                         std::uint64_t bytes, Timing timing) {
  const Report old = read_json_report(path);
  if (!old.health || old.health->stages.empty())
    throw UsageError(path + " is no report of 'collbench health' with figures");
  if (old.verdict > Verdict::kInconclusive || !old.setup.injection.empty())
    throw UsageError(fmt::format("{} is no baseline, as it says: {}", path, old.summary));
  if (const std::uint64_t old_bytes = old.health->stages.front().bytes;
      old.setup.transport != platform.transport || old_bytes != bytes) {
    throw UsageError(fmt::format("{} is of {} bytes over {}, and this run of {} over {}", path,
                                 old_bytes, old.setup.transport, bytes, platform.transport));
  }
  if (old.setup.device != platform.device || old.setup.timing != name_of(timing)) {
    throw UsageError(fmt::format("{} has {} timing on {}, and this run {} timing on {}", path,
                                 old.setup.timing, old.setup.device, name_of(timing),
                                 platform.device));
  }
  return old.health->stages;
}

int run_health(const Words& arguments, HealthOptions& own) {
  Request request{.purpose = Purpose::kHealth};
  RunOptions& options = request.options;
  options.settings.timeout = {};
  Syntax syntax{kHealthUsage, run_options(options), kHealthExamples};
  syntax.groups.insert(syntax.groups.begin(), health_options(own, options));
  hide_unfit_options(syntax);
  parse_command_line(syntax, {arguments.begin() + 1, arguments.end()});
  if (!options.settings.check || !options.filters.empty() || options.settings.dump || options.list)
    throw UsageError(
        "health chooses its own cases and checks them all, so it takes no --check none, --filter, "
        "--list or --dump");
  // Any other time hides a slow rank.
  if (std::exchange(options.settings.combining, Combining::kSlowest) != Combining::kSlowest &&
      find_launcher().process == 0)
    fmt::print(stderr, "collbench: health times the slowest rank, so --combine is ignored\n");
  if (own.size && *own.size < kSmallSize) throw UsageError("--sizes must be at least 8 bytes");
  if (options.settings.timeout == 0s)
    options.settings.timeout =
        std::clamp<std::chrono::nanoseconds>(own.budget / 2, 5s, Settings{}.timeout);
  options.settings.patience = own.budget / 200;
  if (!own.baseline.empty()) request.demands.insert(kBaselineDemand);
  request.budget = own.budget;
  options.launch.vouches_for_hosts = true;
  own.terms.times_count = !options.launch.share_gpu;
  if (own.nagios) {
    request.view = nagios_view;
    request.translate_code = [](ExitStatus status) { return nagios_code(status.code); };
  }
  const auto probe_bytes = [&] {
    return own.size.value_or(
               plan_launch(options.launch, find_launcher()).device == DeviceKind::kCuda ? 256 << 20
                                                                                        : 1 << 20) /
           4 * 4;
  };
  request.plan = [&](std::span<const std::string> hosts) {
    return expand({{Collective::kAllReduce}, {kSmallSize, probe_bytes()}}, hosts);
  };
  request.adaptive = [&](auto /*hosts*/, const Platform& platform, bool is_first) {
    if (is_first && !own.baseline.empty())
      own.terms.baseline =
          read_baseline(own.baseline, platform, probe_bytes(), options.settings.timing);
    // The rest is for the library to shut down in.
    return health_campaign(own.terms,
                           own.budget - std::min<std::chrono::nanoseconds>(own.budget / 5, 10s));
  };
  return drive(request, arguments);
}

}  // namespace

int health_command(const Words& arguments) {
  HealthOptions own;
  try {
    return run_health(arguments, own);
  } catch (const std::exception& error) {
    if (!own.nagios && std::ranges::count(arguments, "--nagios") == 0) throw;
    const int code = refuse(error);
    return variable(kSupervisedVariable) ? code : nagios_code(code);
  }
}

}  // namespace collbench
