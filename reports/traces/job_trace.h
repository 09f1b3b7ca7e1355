#pragma once

// What every reader makes of its files: the calls as each rank recorded them.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "reports/traces/exchanges.h"
#include "reports/workload/workload.h"

namespace collbench::traces {

constexpr std::uint64_t kMostTracedRanks = 1 << 20;
constexpr std::uint64_t kMostTracedCalls = 100'000'000;
constexpr std::size_t kMostDistinctRecords = 1 << 20;
/// Stands in a list of calls where there is none.
constexpr std::uint32_t kNoCall = ~std::uint32_t{0};

struct RankCall {
  enum class Transfer : std::uint8_t { kNo, kSend, kReceive };

  /// An all_to_all that may be uneven is an all_to_all_v, whose amounts its group holds.
  Collective collective = Collective::kBarrier;
  Transfer transfer = Transfer::kNo;  ///< With a permute.
  std::uint32_t group = 0;            ///< Indexes the rank's own groups.
  std::vector<WorkloadCall::Part> tensors = {};
  bool is_share = false;  ///< Counts are yet to be multiplied by the group's size.
  Op op = Op::kSum;
  bool premultiplies = false;
  int root = 0;  ///< Or the peer.
  bool in_place = false;
};

/// A communicator or a process group, as far as one member knows it.
struct RankGroup {
  std::uint64_t name = 0;
  /// Only the members use this name. Otherwise it stands for the like group of every rank.
  bool has_own_name = false;
  bool is_world = false;
  int size = 0;             ///< Zero if unknown.
  int position = -1;        ///< This rank's, if known.
  int members = -1;         ///< Indexes the job's member lists, if known.
  bool is_guessed = false;  ///< The members may not be those that the job had.
  ExchangeList exchanges = {};
};

struct RankTrace {
  std::string path;
  int rank = -1;  ///< If known.
  int world = 0;  ///< The job's ranks, if the trace states them.
  std::vector<RankGroup> groups = {};
  std::vector<std::uint32_t> order = {};  ///< Indexes the job's distinct calls.
  std::vector<std::size_t> step_starts = {};
  /// Only a ring of calls has these, beside `order`: each call's number in its group, and its time.
  std::vector<std::uint64_t> numbers = {};
  std::vector<std::uint64_t> times = {};
  std::uint64_t lost_calls = 0;
  std::map<std::string, std::uint64_t> not_replayed = {};

  /// The index of a further group.
  std::uint32_t add_group(RankGroup group);
  void skip(const std::string& reason, std::uint64_t calls = 1);
};

class JobTrace {
 public:
  std::deque<RankTrace> ranks;
  std::uint64_t torn_lines = 0;
  bool is_surely_one_job = false;  ///< The ranks share ids that no other job has.

  RankTrace& add_rank(const std::string& path);

  /// Appends the call to the rank's, or counts it as not replayed and returns false.
  bool add_call(RankTrace& rank, RankCall call);
  const RankCall& call(std::uint32_t index) const { return calls_[index]; }
  /// Whether there were so many sizes that the later ones were rounded.
  bool has_rounded() const { return has_rounded_; }

  /// Equal lists have one index.
  int index_of_members(std::vector<int> members);
  const std::vector<int>& members(int index) const { return *member_lists_[index]; }
  /// Counts ranks that are held in lists, and throws past the limit.
  void spend_on_members(std::size_t count);

  /// Says something once.
  void assume(std::string_view sentence);
  const std::vector<std::string>& assumptions() const { return assumptions_; }

 private:
  std::uint32_t index_of(RankCall call);

  std::deque<RankCall> calls_;
  std::unordered_map<std::uint64_t, std::uint32_t> call_by_digest_;
  std::uint64_t calls_added_ = 0;
  bool has_rounded_ = false;
  std::map<std::vector<int>, int> list_indexes_;
  std::vector<const std::vector<int>*> member_lists_;
  std::size_t listed_members_ = 0;
  std::vector<std::string> assumptions_;
};

/// Throws if a rank, or a number of ranks, is over the limit.
int checked_ranks(std::uint64_t number, const std::string& path);

/// The nearest count that has six significant bits, which is within 2%.
std::uint64_t rounded_count(std::uint64_t count);

/// A name from a trace, in quotes and safe to print.
std::string quoted_name(std::string_view name);

[[noreturn]] void refuse_different_jobs(const RankTrace& one, const RankTrace& other,
                                        std::string_view evidence, std::string_view whole = "run");

}  // namespace collbench::traces
