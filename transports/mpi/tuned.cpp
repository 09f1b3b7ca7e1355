#include "transports/mpi/tuned.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>

#include "base/environment.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/mpi/control_variables.h"
#include "transports/mpi/mpi_transport.h"

namespace collbench::mpi {
namespace {

struct TunedCollective {
  Collective collective;
  std::string_view name;
  int id;  ///< In a rules file.
  RuleScope scope = RuleScope::kSizes;

  std::string variable() const { return fmt::format("coll_tuned_{}_algorithm", name); }
};

// Open MPI takes the size of a gather or a scatter from a count that only some ranks must give, so
// ranks could pick different rules. It takes that of all_to_all_v to be 0.
constexpr auto kTunedCollectives = std::to_array<TunedCollective>({
    {Collective::kAllGather, "allgather", 0},
    {Collective::kAllGatherV, "allgatherv", 1},
    {Collective::kAllReduce, "allreduce", 2},
    {Collective::kAllToAll, "alltoall", 3},
    {Collective::kAllToAllV, "alltoallv", 4, RuleScope::kRanks},
    {Collective::kBarrier, "barrier", 6, RuleScope::kRanks},
    {Collective::kBroadcast, "bcast", 7},
    {Collective::kGather, "gather", 9, RuleScope::kRanks},
    {Collective::kReduce, "reduce", 11},
    {Collective::kReduceScatter, "reduce_scatter_block", 13},
    {Collective::kScatter, "scatter", 15, RuleScope::kRanks},
});

const TunedCollective& tuned(Collective collective) {
  return *std::ranges::find(kTunedCollectives, collective, &TunedCollective::collective);
}

struct TunedAlgorithm {
  std::string name;
  int number;
  int segment_bytes = 0;
};

std::vector<TunedAlgorithm> algorithms_of(const TunedCollective& collective) {
  std::vector<TunedAlgorithm> all;
  for (const auto& [number, name] : choices_of(collective.variable())) {
    if (number == 0) continue;
    // With no segments, segmented_ring is ring. "default" is our word for the library's choice.
    const bool needs_segments = name == "segmented_ring";
    all.push_back({name == "default" ? "basic_default" : name, number, needs_segments << 20});
    if (needs_segments || name == "pipeline") all.push_back({name + ":64K", number, 64 << 10});
  }
  return all;
}

TunedAlgorithm find_tuned(const Algorithm& algorithm) {
  for (const TunedAlgorithm& known : algorithms_of(tuned(algorithm.collective))) {
    if (known.name == algorithm.name) return known;
  }
  throw std::runtime_error(fmt::format("{} has no algorithm {}", mpi_version(), algorithm.name));
}

// By default these outrank `tuned`: han in Open MPI 5 across hosts, and hcoll where it was built.
constexpr const char* kHanPriority = "OMPI_MCA_coll_han_priority";
constexpr const char* kHcollPriority = "OMPI_MCA_coll_hcoll_priority";
constexpr const char* kDynamicRules = "OMPI_MCA_coll_tuned_use_dynamic_rules";

void enable_forcing() {
  setenv(kDynamicRules, "1", 0);
  setenv(kHanPriority, "0", 0);
  setenv(kHcollPriority, "0", 0);
}

/// MPI_T also shows what parameter files and mpirun's options have set.
Words overriding_settings() {
  // These serve other kinds of call or communicator, or pass each call on to the next component.
  constexpr std::array kHarmless = {"tuned", "self", "inter",       "libnbc",    "ftagree",
                                    "sync",  "cuda", "accelerator", "monitoring"};
  Words found;
  if (number_in("coll_tuned_use_dynamic_rules") == 0)
    found.emplace_back("coll_tuned_use_dynamic_rules=0");
  if (const std::string file = text_in("coll_tuned_dynamic_rules_filename"); !file.empty())
    found.push_back("coll_tuned_dynamic_rules_filename=" + file);
  for (const TunedCollective& collective : kTunedCollectives) {
    if (const int number = number_in(collective.variable()).value_or(0); number != 0)
      found.push_back(fmt::format("{}={}", collective.variable(), number));
  }
  const int own = number_in("coll_tuned_priority").value_or(0);
  for (const std::string& name : variable_names()) {
    const std::vector<std::string_view> parts = split(name, '_');
    if (parts.size() != 3 || parts[0] != "coll" || parts[2] != "priority" ||
        std::ranges::count(kHarmless, parts[1]) > 0)
      continue;
    if (const int priority = number_in(name).value_or(-1); priority >= own)
      found.push_back(fmt::format("{}={} (coll_tuned_priority is {})", name, priority, own));
  }
  for (std::string& setting : found) setting.insert(0, "OMPI_MCA_");
  return found;
}

std::vector<Algorithm> list_tuned(const AlgorithmControl::Options& options) {
  const MpiLibrary& mpi = load_library(options);
  if (!mpi_version().starts_with("Open MPI"))
    throw UsageError("only Open MPI's algorithms can be forced, and this is {}", mpi_version());
  std::vector<Algorithm> all;
  for (const TunedCollective& collective : kTunedCollectives) {
    for (const TunedAlgorithm& algorithm : algorithms_of(collective))
      all.push_back({collective.collective, algorithm.name});
  }
  if (all.empty()) {
    throw UsageError(
        "Open MPI's algorithms are in its tuned component, which is not loaded; "
        "OMPI_MCA_coll is {}",
        quote(text_in("coll")));
  }
  int has_started = 0;
  mpi(mpi.initialized, &has_started);
  if (const Words settings = has_started != 0 ? overriding_settings() : Words{}; !settings.empty())
    throw UsageError("your own settings would override the algorithms that are forced; remove {}",
                     fmt::format("{}", fmt::join(settings, ", ")));
  return all;
}

/// A line for each size at which the algorithm changes. The first must be for size 0.
Words rule_lines(const TunedCollective& collective, int ranks,
                 const std::vector<AlgorithmRule>& rules) {
  const std::string plain = "0 0 0 # the default";
  std::map<std::uint64_t, std::string> changes = {{0, plain}};
  // The size of an all_gather_v is that of a mean share.
  const std::uint64_t shares = collective.collective == Collective::kAllGatherV ? ranks : 1;
  for (const auto& [algorithm, members, first_bytes, last_bytes] : rules) {
    const TunedAlgorithm known = find_tuned(algorithm);
    const bool has_range = collective.scope == RuleScope::kSizes;
    // A forced chain has a fan-out of 4.
    changes[has_range ? first_bytes / shares : 0] =
        fmt::format("{} {} {} # {}", known.number, known.name == "chain" ? 4 : 0,
                    known.segment_bytes, known.name);
    if (has_range) changes[last_bytes / shares + 1] = plain;
  }
  Words lines;
  for (const auto& [bytes, choice] : changes) lines.push_back(fmt::format("{} {}", bytes, choice));
  return lines;
}

SettingsFile rules_file(const SettingsRequest& request) {
  load_library(request.options);
  std::map<Collective, std::map<int, std::vector<AlgorithmRule>>> blocks;
  for (const AlgorithmRule& rule : request.rules) {
    // A block also covers every larger group, and the first every smaller one.
    auto& by_ranks = blocks[rule.algorithm.collective];
    by_ranks.try_emplace(1);
    by_ranks.try_emplace(rule.ranks + 1);
    by_ranks[rule.ranks].push_back(rule);
  }
  SettingsFile file{
      fmt::format("# A rule gives: from this many bytes on, algorithm, fan-out, segment size.\n"
                  "{} # collectives\n",
                  blocks.size()),
      {{kDynamicRules, "1"}, {kRulesFile, request.path}}};
  for (const auto& [key, by_ranks] : blocks) {
    const TunedCollective& collective = tuned(key);
    file.text +=
        fmt::format("{} # {}\n{} # group sizes\n", collective.id, collective.name, by_ranks.size());
    for (const auto& [ranks, rules] : by_ranks) {
      const Words lines = rule_lines(collective, ranks, rules);
      file.text += fmt::format("{} # from this many ranks on\n{} # rules\n{}\n", ranks,
                               lines.size(), fmt::join(lines, "\n"));
    }
    if (collective.scope != RuleScope::kSizes && key != Collective::kBarrier)
      file.caveats.push_back(fmt::format("the rule for {} holds at every size", name_of(key)));
    if (key == Collective::kAllGather) {
      file.caveats.emplace_back(
          "Open MPI chooses by the send count, so MPI_Allgather with MPI_IN_PLACE and a send count "
          "of 0 misses the rules for all_gather");
    }
    if (key == Collective::kReduceScatter) {
      file.caveats.emplace_back(
          "the rules for reduce_scatter hold for MPI_Reduce_scatter_block, and not for "
          "MPI_Reduce_scatter");
    }
  }
  const auto demote = [&](const char* variable, std::string_view component) {
    file.environment[variable] = "0";
    file.caveats.push_back(
        fmt::format("{}=0 turns {} off for every collective", variable, component));
  };
  if (blocks.empty()) return file;
  if (request.spans_hosts && !mpi_version().starts_with("Open MPI 4")) demote(kHanPriority, "han");
  if (number_in("coll_hcoll_priority")) demote(kHcollPriority, "hcoll");
  return file;
}

}  // namespace

void with_algorithm(const Algorithm& algorithm, const std::function<void()>& make) {
  const TunedAlgorithm known = find_tuned(algorithm);
  const std::string variable = tuned(algorithm.collective).variable();
  if (!is_settable(variable)) return make();
  const std::string segments = variable + "_segmentsize";
  const std::optional<int> users_segments = number_in(segments);
  set_variable(variable, known.number);
  if (users_segments) set_variable(segments, known.segment_bytes);
  make();
  set_variable(variable, 0);
  if (users_segments) set_variable(segments, *users_segments);
}

Words rules_file_warnings() {
  const std::optional<std::string> file = environment().find(kRulesFile);
  if (!file || library().abi != &kOpenMpi || access(file->c_str(), R_OK) == 0) return {};
  return {fmt::format("Open MPI ignores its rules file {}, as that cannot be read", quote(*file))};
}

std::string why_unused(const Algorithm& algorithm, const Call& call) {
  const std::string& name = algorithm.name;
  const Collective collective = call.collective;
  const auto ranks = static_cast<std::size_t>(call.members);
  if (!is_settable(tuned(collective).variable()))
    return fmt::format("Open MPI cannot change its algorithm for {} within a launch",
                       name_of(collective));
  if (ranks == 1) return "a group of one rank uses no algorithm";
  if (call.overlapped) return "Open MPI's non-blocking calls do not use these algorithms";
  if (call.exchanges_in_place()) return "Open MPI has only one way to exchange in place";
  if (name == "two_proc" && ranks != 2) return "two_proc needs 2 ranks";
  if (name == "neighbor" && ranks % 2 != 0) return "neighbor needs an even number of ranks";
  if (collective == Collective::kAllGather && name == "recursive_doubling" &&
      !std::has_single_bit(ranks))
    return "recursive_doubling gathers only on a power of two ranks";
  const std::size_t segment = find_tuned(algorithm).segment_bytes / size_of(call.dtype);
  std::size_t fewest = segment == 0 ? 0 : segment + 1;
  if (collective == Collective::kAllReduce && name.find("ring") != std::string::npos)
    fewest = ranks * std::max<std::size_t>(segment, 1);
  if (name == "rabenseifner") fewest = std::bit_floor(ranks);
  if (name.starts_with("scatter_allgather")) fewest = ranks;
  if (name == "split_binary_tree") fewest = 2;
  if (call.count >= fewest) return {};
  return fmt::format("with so few elements, Open MPI runs another algorithm for {}", name);
}

}  // namespace collbench::mpi

namespace collbench {

const AlgorithmControl kMpiAlgorithms = {
    mpi::enable_forcing, mpi::list_tuned,
    [](const Algorithm& algorithm, const AlgorithmControl::Options& /*options*/) {
      return mpi::tuned(algorithm.collective).scope;
    },
    mpi::rules_file};

}  // namespace collbench
