#include "cli/options/run_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>

#include "base/errors.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/text.h"
#include "cli/options/config.h"
#include "transports/groups/groups.h"

namespace collbench {
namespace {

template <typename T>
auto number_into(std::optional<T>& value, std::string_view option, std::uint64_t least,
                 std::uint64_t most) {
  return last([&value, option, least, most](std::string_view text) {
    value = static_cast<T>(parse_whole(text, option, least, most));
  });
}

OptionGroup launch_options(LaunchOptions& launch, Expectations& expected) {
  Words choices;
  for (const TransportDescriptor* transport : transports()) choices.emplace_back(transport->name);
  const std::string names = fmt::format("{}, ", fmt::join(choices, ", "));
  choices.emplace_back("auto");
  return {
      "Ranks",
      {with_choices(
           choices,
           {"--transport", "NAME",
            fmt::format(
                "{}or auto (default): {} where there are GPUs,\nelse {} under an MPI launcher,\n"
                "{} where WORLD_SIZE is set, or else {}",
                names, default_transport(true, {})->name,
                default_transport(false, {Launcher::Kind::kMpi})->name,
                default_transport(false, {Launcher::Kind::kPlain})->name,
                default_transport(false, {})->name),
            last([&](auto text) { launch.transport = parse_transport(text); })}),
       with_choices(names_of<DeviceKind>(),
                    {"--device", "NAME", "cpu or cuda; the default follows the transport",
                     last([&](auto text) { launch.device = parse_value<DeviceKind>(text); })}),
       {"--ranks", "N", "Start N ranks; under a launcher, insist on N",
        number_into(launch.ranks, "--ranks", 1, kMostRanks)},
       {"--expect-hosts", "N", "Fail on fewer hosts",
        number_into(expected.hosts, "--expect-hosts", 1, kMostRanks)},
       {"--expect-gpus", "N", "Fail if any host has fewer GPUs in use",
        number_into(expected.gpus, "--expect-gpus", 1, kMostRanks)},
       {"-g,--gpus", "N", "GPUs, and so ranks, in each process",
        number_into(launch.gpus, "--gpus", 1, 128)},
       {"--share-gpu", "", "Let ranks share a GPU; this checks results, not speed",
        set(launch.share_gpu)},
       {"--first-gpu", "N", "The first GPU of every process",
        number_into(launch.first_gpu, "--first-gpu", 0, 127)}}};
}

OptionGroup transport_options(const TransportDescriptor& transport, TransportOptions& values) {
  OptionGroup group{std::string(transport.name), {}};
  for (char& letter : group.title) letter = static_cast<char>(std::toupper(letter));
  for (const TransportOption& option : transport.options)
    group.options.push_back(transport_option(option, values));
  return group;
}

OptionGroup measuring_options(Settings& settings) {
  static constexpr auto kChecks = std::to_array<Spelling>({{"none"}, {"all"}});
  static constexpr auto kClocks = std::to_array<Spelling>({{"device"}, {"host"}});
  // A seed must survive a JSON reader that has only doubles.
  constexpr std::uint64_t kLargestSeed = std::uint64_t{1} << 53;
  return {
      "Measuring",
      {{"-n,--iters", "N", "Timed calls (default: until the median is steady, or 50 ms)",
        number_into(settings.iters, "--iters", 1, kMostCalls)},
       {"-w,--warmup", "N", "Calls before the timed ones, checked but not timed",
        number_into(settings.warmup, "--warmup", 0, kMostCalls)},
       with_choices(
           names_of<Timing>(),
           {"--timing", "MODE",
            "pipelined (default): batches of calls, as nccl-tests times them\nisolated: one call "
            "at a time, as OSU does, with tail latency",
            last([&](auto text) { settings.timing = parse_value<Timing>(text); })}),
       with_choices(names_in(kClocks),
                    {"--clock", "WHOSE", "device (default) or host", last([&](auto text) {
                       settings.uses_host_clock = parse_name<bool>(kClocks, text, "--clock");
                     })}),
       with_choices(
           names_of<Combining>(),
           {"--combine", "HOW",
            "A sample's time: the slowest rank's (default), the mean, the\nfastest or the first",
            last([&](auto text) { settings.combining = parse_value<Combining>(text); })}),
       with_choices(names_in(kChecks),
                    {"--check", "WHAT", "all (default) or none", last([&](auto text) {
                       settings.check = parse_name<bool>(kChecks, text, "--check");
                     })}),
       {"--timeout", "TIME", "Longest time with no progress (default 60s)",
        last([&](auto text) { settings.timeout = parse_duration(text, "--timeout"); })},
       {"--init-timeout", "TIME", "Longest time for a library to start and connect (default 5m)",
        last([&](auto text) { settings.init_timeout = parse_duration(text, "--init-timeout"); })},
       {"--seed", "N", "Repeat an earlier run's values",
        number_into(settings.seed, "--seed", 0, kLargestSeed)}}};
}

OptionGroup limit_options(std::vector<Limit>& limits) {
  const auto add = [&limits](Limit::Kind kind) {
    return [&limits, kind](const Words& occurrences) {
      for (const std::string_view text : items_of(occurrences))
        limits.push_back(parse_limit(kind, text));
    };
  };
  return {"Limits (on each group's median; exit code 5)",
          {{"--min-busbw", "LIST", "1M:1G=40GB/s, or 40GB/s for the largest size",
            add(Limit::Kind::kMinBusbw)},
           {"--max-latency", "LIST", "8=20us, or 20us for the smallest size",
            add(Limit::Kind::kMaxLatency)}}};
}

Injection parse_injection(std::string_view text) {
  constexpr auto kKeys = std::to_array<Spelling>({{"rank"}, {"source"}, {"call"}, {"delay"}});
  const std::size_t colon = text.find(':');
  Injection injection{parse_value<Injection::Kind>(trim(text.substr(0, colon)))};
  if (colon == std::string_view::npos) return injection;
  std::string settings(text.substr(colon + 1));
  std::ranges::replace(settings, ':', ',');
  for (const std::string_view setting : split(settings, ',')) {
    const std::vector<std::string_view> parts = split(setting, '=');
    if (parts.size() != 2) throw UsageError("--inject: write KIND:rank=1, not " + quote(text));
    const std::string_view key = kKeys.at(find_spelling(kKeys, parts[0], "--inject setting")).name;
    if (key == "rank")
      injection.rank = static_cast<int>(parse_whole(parts[1], "--inject: rank", 0, kMostRanks));
    if (key == "source")
      injection.source = parse_whole(parts[1], "--inject: source", 0, kMostRanks);
    if (key == "call") injection.call = parse_whole(parts[1], "--inject: call", 0, 2 * kMostCalls);
    if (key == "delay") injection.delay = parse_duration(parts[1], "--inject: delay");
  }
  return injection;
}

OptionGroup choosing_options(Selection& selection) {
  const auto add_profiles = [&](const Words& paths) {
    for (const std::string& path : paths)
      std::ranges::copy(read_profile(path), std::back_inserter(selection.profile));
  };
  return {"Choosing",
          {config_option(),
           {"--profile", "FILE", "A platform's skips, expected failures and tolerances, in TOML",
            add_profiles, true},
           {"--filter", "GLOB", "Run only cases whose id or scenario matches; repeat it for more",
            [&](const Words& globs) { selection.filters = globs; }, true},
           {"--inject", "FAULT",
            "A drill, such as bit_flip:rank=1 or slow:rank=0,delay=2ms; also\ncall=N and source=R. "
            "The kinds are those that selftest shows",
            last([&](auto text) { selection.injection = parse_injection(text); })}}};
}

OptionGroup output_options(RunOptions& options) {
  OptionGroup group{"Output",
                    {{"--list", "", "Print the cases' ids and run nothing", set(options.list)},
                     label_option(options.labels)}};
  for (const OutputFormat& format : output_formats()) {
    Option& option = group.options.emplace_back(output_option(format, options.outputs));
    if (!format.needs_buffers) continue;
    option.apply = [&options, add = option.apply](const Words& paths) {
      add(paths);
      options.settings.dump = true;
    };
  }
  return group;
}

}  // namespace

Option output_option(const OutputFormat& format, std::vector<OutputRequest>& outputs) {
  return {.names = "--" + std::string(format.name),
          .value = "FILE",
          .help = std::string(format.help),
          .apply =
              [&outputs, format](const Words& paths) {
                for (const std::string& path : paths) outputs.push_back({format, path});
              },
          .is_output = true};
}

void add_label(Labels& labels, std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string key(trim(text.substr(0, equals)));
  if (equals == std::string_view::npos || key.empty())
    throw UsageError("--label: write KEY=VALUE, as in commit=1a2b3c, not {}", quote(text));
  labels[key] = text.substr(equals + 1);
}

Option label_option(Labels& labels) {
  return {"--label", "KEY=VALUE", "Record this in the report, such as a commit; repeat it for more",
          last([&](auto text) { add_label(labels, text); }), true};
}

Option transport_option(const TransportOption& option, TransportOptions& values) {
  return with_choices(
      names_in(option.choices),
      {fmt::format("--{}", option.name), std::string(option.value), std::string(option.help),
       last([&](auto text) { set_transport_option(values, option.name, text); })});
}

std::vector<OptionGroup> run_options(RunOptions& options, std::vector<OptionGroup> groups) {
  groups.push_back(launch_options(options.launch, options.expected));
  groups.back().options.push_back(
      {"--topology", "FILE",
       "Slurm's topology.conf, what 'scontrol show topology' prints, or\nlines of HOST SWITCH "
       "(default: the Slurm job's own)",
       last([&](auto text) { options.topology = text; })});
  for (const TransportDescriptor* transport : transports()) {
    if (!transport->options.empty())
      groups.push_back(transport_options(*transport, options.launch.transport_options));
  }
  groups.insert(groups.end(),
                {measuring_options(options.settings), limit_options(options.selection.limits),
                 choosing_options(options.selection), output_options(options)});
  return groups;
}

}  // namespace collbench
