#include "cli/nccl_tests/flags.h"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <cstdlib>

#include "base/names.h"
#include "base/quantities.h"
#include "base/text.h"
#include "cli/options/named_files.h"
#include "reports/readers/import.h"
#include "transports/launch/supervise.h"

namespace collbench {
namespace {

constexpr const char* kUsage =
    R"(Usage: collbench nccl-tests COLLECTIVE [FLAGS], or a link such as all_reduce_perf

Takes nccl-tests' flags and gives its output and exit codes, and checks every call that it times.
COLLBENCH_TRANSPORT=local, mpi or gloo moves it to the CPU, where -g is the number of ranks.

Examples:
  mpirun -np 8 collbench nccl-tests all_reduce -b 8 -e 1G -f 2 -g 1

Everyday options: --minbytes --maxbytes --stepfactor --ngpus --datatype --iters
)";

struct Flag {
  char letter;  ///< 0 for collbench's own.
  const char* name;
  const char* help;  ///< Null for one that is refused at any value but 0.
  std::function<void(std::string_view)> apply = {};
};

[[noreturn]] void refuse_unsupported(const std::string& what) {
  throw PerfRefusal(what + " is not supported by collbench", PerfRefusal::kNotImplemented);
}

/// Decimal, 0x or 0b.
std::uint64_t integer_in(std::string_view text, std::string_view what, int base = 0) {
  const bool is_binary = base == 0 && text.starts_with("0b");
  const std::string digits(text.substr(is_binary ? 2 : 0));
  char* end = nullptr;
  const std::uint64_t value = std::strtoull(digits.c_str(), &end, is_binary ? 2 : base);
  if (digits.empty() || *end != '\0' || digits.front() == '-')
    throw UsageError("{} must be a whole number, not {}", what, quote(text));
  return value;
}

int int_in(std::string_view text, const char* flag, int least, int most) {
  return static_cast<int>(parse_whole(std::to_string(integer_in(text, flag)), flag, least, most));
}

std::uint64_t size_in(std::string_view text, const char* flag) try {
  return parse_size(text, flag);
} catch (const UsageError& error) {
  throw PerfRefusal(error.what(), PerfRefusal::kBadSize);
}

std::vector<DataType> dtypes_in(std::string_view text) {
  if (text != "all") return {parse_value<DataType>(text)};
  std::vector<DataType> all;
  for (const auto name :
       split("int8 uint8 int32 uint32 int64 uint64 half float double bfloat16 f8e4m3 f8e5m2", ' '))
    all.push_back(parse_value<DataType>(name));
  return all;
}

std::vector<std::optional<Op>> ops_in(std::string_view text) {
  if (text == "all") return {Op::kSum, Op::kProd, Op::kMax, Op::kMin, Op::kAvg, std::nullopt};
  return {text == "mulsum" ? std::nullopt : std::optional(parse_value<Op>(text))};
}

std::vector<Flag> flags_of(PerfFlags& flags, RunOptions& options, NamedFiles& files) {
  PerfRun& run = flags.run;
  Settings& settings = options.settings;
  TransportOptions& library = options.launch.transport_options;
  const auto choice = [&](const char* name, const char* flag) {
    return [&library, name, flag](std::string_view text) {
      const std::span choices = find_transport_option(name).second->choices;
      set_transport_option(library, name, choices[int_in(text, flag, 0, 2)].name);
    };
  };
  const auto number = [](auto& target, const char* flag, int least, int most) {
    return [&target, flag, least, most](std::string_view text) {
      target = static_cast<std::remove_cvref_t<decltype(target)>>(int_in(text, flag, least, most));
    };
  };
  const auto size = [](std::uint64_t& target, const char* flag) {
    return [&target, flag](std::string_view text) { target = size_in(text, flag); };
  };
  const auto combining = [&](auto text) {
    settings.combining =
        std::array{Combining::kFirst, Combining::kMean, Combining::kFastest, Combining::kSlowest}
            .at(int_in(text, "-a", 0, 3));
  };
  const auto cycles = [&](auto text) {
    if ((flags.cycles = int_in(text, "-N", 0, 50'000)) == 0)
      refuse_unsupported("-N 0 (for a soak, see 'collbench verify --duration')");
  };
  const auto timeout = [&](auto text) {
    if (const int seconds = int_in(text, "-T", 0, 1 << 24))
      settings.timeout = std::chrono::seconds(seconds);
  };
  return {{'t', "nthreads", "Threads in each process", number(run.threads, "-t", 1, 128)},
          {'g', "ngpus", "GPUs for each thread", number(run.gpus, "-g", 1, 1024)},
          {'b', "minbytes", "The first size (32M)", size(run.min_bytes, "-b")},
          {'e', "maxbytes", "The last size (32M)", size(run.max_bytes, "-e")},
          {'i', "stepbytes", "What each step adds (1M)", size(run.step_bytes, "-i")},
          {'f', "stepfactor", "Or multiplies by", number(run.step_factor, "-f", 0, 1 << 16)},
          {'n', "iters", "Timed iterations (20)", number(run.iters, "-n", 1, kMostCalls)},
          {'m', "agg_iters", "Calls in each, as one group", number(run.aggregated, "-m", 1, 1024)},
          {'w', "warmup_iters", "Untimed ones, at each size (1)",
           number(run.warmup, "-w", 0, kMostCalls)},
          {'N', "run_cycles", "Repeats of the sweep", cycles},
          {'p', "parallel_init", "Accepted; each GPU has a thread anyway",
           number(run.parallel_init, "-p", 0, 1)},
          {'c', "check", "0 shows N/A, but calls are checked anyway",
           number(run.checks, "-c", 0, 1 << 30)},
          {'o', "op", "sum, prod, max, min, avg, mulsum or all",
           [&](auto text) { flags.ops = ops_in(text); }},
          {'d', "datatype", "float, half, bfloat16, int8 and so on, or all",
           [&](auto text) { flags.dtypes = dtypes_in(text); }},
          {'r', "root", "A rank, or all",
           [&](auto text) {
             flags.root = text == "all" || text == "-1"
                              ? std::nullopt
                              : std::optional(int_in(text, "-r", 0, kMostRanks));
           }},
          {'z', "blocking", "1 to 3: time each call alone", number(run.blocking, "-z", 0, 3)},
          {'T', "timeout", "Seconds with no progress, once started (300)", timeout},
          {'G', "cudagraph", "Replays of a CUDA graph",
           number(run.graph_launches, "-G", 0, kMostCalls)},
          {'S', "report_timestamps", "1 ends each row with the time",
           number(run.timestamps, "-S", 0, 1)},
          {'J', "output_file", "A .json file",
           [&](auto text) {
             if (!text.ends_with(".json")) throw UsageError("-J takes a file that ends in .json");
             flags.json_path = text;
           }},
          {'a', "average", "Rank 0's time, the mean (1), the least or the most", combining},
          {'R', "local_register", "1 for local, 2 for symmetric buffers", choice("register", "-R")},
          {'x', "cta_policy", "0 default, 1 efficiency, 2 zero", choice("cta-policy", "-x")},
          {'u', "unalign", "Misalign the buffers by this many elements",
           number(run.unalign, "-u", 0, 1 << 20)},
          {0, "json", "Write collbench's own report too",
           [&](auto text) {
             files.add_output("--json", text);
             output_option(json_format(), options.outputs).apply({std::string(text)});
           }},
          {0, "label", "KEY=VALUE, to record in that report",
           [&](auto text) { add_label(options.labels, text); }},
          {0, "init-timeout", "Longest time for NCCL to start and connect (5m)",
           [&](auto text) { settings.init_timeout = parse_duration(text, "--init-timeout"); }},
          {0, "topology", "A file that gives each host's rack, for --json",
           [&](auto text) {
             files.add_input("--topology", text);
             options.topology = text;
           }},
          {0, "nccl-lib", "The NCCL to load",
           [&](auto text) {
             files.add_input("--nccl-lib", text);
             set_transport_option(library, "nccl-lib", text);
           }},
          {0, "mpi-lib", "The MPI to load",
           [&](auto text) {
             files.add_input("--mpi-lib", text);
             set_transport_option(library, "mpi-lib", text);
           }},
          {'V', "device_cta_count", "Accepted; it only affects -D",
           [](auto text) { integer_in(text, "-V"); }},
          {'K', "per_iter_skip", "Accepted; it only affects -I",
           [](auto text) { integer_in(text, "-K"); }},
          {'D', "device_implementation", nullptr},
          {'I', "per_iter_timing", nullptr},
          {'C', "report_cputime", nullptr},
          {'M', "memory", nullptr},
          {'y', "stream_null", nullptr},
          {'U', "tuning", nullptr},
          {'H', "host_rma_implementation", "Not supported",
           [](auto /*text*/) { refuse_unsupported("-H (--host_rma_implementation)"); }}};
}

CommandHelp help_for(const std::vector<Flag>& flags) {
  CommandHelp help{kUsage, {}, names_of<Collective>()};
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{},", flag.letter) : "";
    help.options.push_back({"Flags, each with a value", fmt::format("{}--{}", letter, flag.name),
                            "", flag.help != nullptr ? flag.help : "Not supported"});
  }
  return help;
}

// With getopt, as nccl-tests: -b8 and any unique start of a long name work.
void apply_flags(const std::vector<Flag>& flags, Words arguments) {
  constexpr int kFirstLong = 256;
  std::string letters = "-:h";
  std::vector<option> names;
  for (const Flag& flag : flags) {
    if (flag.letter != 0) letters += {flag.letter, ':'};
    names.push_back(
        {flag.name, required_argument, nullptr, kFirstLong + static_cast<int>(names.size())});
  }
  names.insert(names.end(), {{"help", no_argument, nullptr, 'h'}, {}});
  std::vector<char*> argv = as_argv(arguments);
  optind = 0;
  for (int found = 0; (found = getopt_long(static_cast<int>(arguments.size()), argv.data(),
                                           letters.c_str(), names.data(), nullptr)) != -1;) {
    if (found == 'h') throw help_for(flags);
    const auto flag = found >= kFirstLong ? flags.begin() + (found - kFirstLong)
                                          : std::ranges::find(flags, found, &Flag::letter);
    if (flag == flags.end()) {
      const std::string word =
          found == '?' && optopt != 0 ? fmt::format("-{:c}", optopt) : argv[optind - 1];
      throw UsageError(fmt::format(found == ':' ? fmt::runtime("{} needs a value")
                                                : fmt::runtime("unknown option {}; see --help"),
                                   quote(word)));
    }
    if (flag->apply) flag->apply(optarg);
    if (!flag->apply && integer_in(optarg, flag->name) != 0)
      refuse_unsupported(fmt::format("-{} (--{})", flag->letter, flag->name));
  }
}

std::function<std::uint64_t(int)> split_by(const std::string& text) {
  const std::size_t digits = std::min(text.find_first_of("0123456789"), text.size());
  static constexpr auto kWays =
      std::to_array<Spelling>({{"and", "&"}, {"or", "|"}, {"mod", "%"}, {"div", "/"}});
  const std::size_t way = find_spelling(kWays, trim(std::string_view(text).substr(0, digits)),
                                        "operation in NCCL_TESTS_SPLIT");
  const std::uint64_t value =
      integer_in(trim(std::string_view(text).substr(digits)), "NCCL_TESTS_SPLIT's operand");
  if (way >= 2 && value == 0) throw UsageError("NCCL_TESTS_SPLIT divides by 0");
  return [way, value](int process) {
    return way == 0   ? process & value
           : way == 1 ? process | value
           : way == 2 ? process % value
                      : process / value;
  };
}

void apply_variables(PerfFlags& flags, LaunchOptions& launch) {
  if (const auto mask = environment().find("NCCL_TESTS_SPLIT_MASK")) {
    flags.run.group_of = [bits = integer_in(*mask, "NCCL_TESTS_SPLIT_MASK", 16)](int process) {
      return process & bits;
    };
  } else if (const auto text = environment().find("NCCL_TESTS_SPLIT")) {
    flags.run.group_of = split_by(*text);
  }
  if (const auto text = environment().find("NCCL_TESTS_DEVICE"))
    launch.first_gpu = int_in(*text, "NCCL_TESTS_DEVICE", 0, 127);
  if (const auto text = environment().find("NCCL_TESTS_MIN_BW")) {
    if (!number_in(*text))
      throw UsageError("NCCL_TESTS_MIN_BW must be a number, not " + quote(*text));
    flags.least_busbw = 0.9 * *number_in(*text);
  }
  if (flags.collective != Collective::kAllToAllV) return;
  if (const auto text = environment().find("NCCL_TESTS_ALLTOALLV_SPREAD"))
    flags.spread = parse_share(*text, "NCCL_TESTS_ALLTOALLV_SPREAD");
  for (const std::string name : {"MATRIX_FILE", "MATRIX_SCALE", "PRINT_SUMMARY"}) {
    if (environment().find("NCCL_TESTS_ALLTOALLV_" + name).value_or("0") != "0")
      refuse_unsupported("NCCL_TESTS_ALLTOALLV_" + name);
  }
}

Collective collective_in(std::string_view name) {
  if (same_name(name, "hypercube")) refuse_unsupported("hypercube_perf");
  const Collective collective = parse_value<Collective>(name);
  if (collective == Collective::kBarrier || collective == Collective::kAllGatherV)
    throw UsageError("nccl-tests has no {}", name);
  return collective;
}

std::string program_for(Collective collective) {
  if (collective == Collective::kPermute) return "sendrecv_perf";
  if (collective == Collective::kAllToAll) return "alltoall_perf";
  return collective == Collective::kAllToAllV ? "alltoallv_perf"
                                              : fmt::format("{}_perf", name_of(collective));
}

}  // namespace

PerfFlags parse_perf_flags(const Words& arguments, RunOptions& options) {
  PerfFlags flags{{""}};
  NamedFiles files;
  options.settings = {
      .uses_host_clock = true, .combining = Combining::kMean, .timeout = std::chrono::seconds(300)};
  if (arguments.empty())
    throw UsageError("name a collective, as in 'collbench nccl-tests all_reduce -b 8 -e 1G -f 2'");
  if (arguments.front() == "-h" || arguments.front() == "--help")
    throw help_for(flags_of(flags, options, files));
  flags.collective =
      collective_in(std::string_view(arguments.front()).substr(0, arguments.front().find("_perf")));
  PerfRun& run = flags.run;
  run.program = program_for(flags.collective);
  run.arguments = arguments;
  run.arguments.front() = run.program;
  apply_flags(flags_of(flags, options, files), arguments);
  apply_variables(flags, options.launch);
  if (run.min_bytes > run.max_bytes)
    throw PerfRefusal(
        fmt::format("-b is {}, which is above -e at {}", run.min_bytes, run.max_bytes),
        PerfRefusal::kBadSize);
  files.refuse_overlap();
  return flags;
}

}  // namespace collbench
