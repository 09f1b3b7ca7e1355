#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "reports/traces/job_trace.h"
#include "reports/traces/log_ranks.h"
#include "reports/traces/trace_file.h"

namespace collbench::traces {

/// Reads the logs of NCCL and RCCL, in which the lines of many ranks and other text may be mixed.
class NcclLogReader {
 public:
  explicit NcclLogReader(JobTrace& job) : job_(job) {}

  /// Whether NCCL wrote any of it.
  bool read(TraceFile& file);
  bool has_calls() const { return call_lines_ > 0; }
  /// Gives the job its ranks, once every file has been read.
  void finish() { number_logged_ranks(std::move(ranks_), job_); }

 private:
  /// What stands before "NCCL INFO". Another program's text may be stuck to the front of the host.
  struct Origin {
    std::string_view host;
    std::uint64_t pid = 0;
    std::uint64_t device = 0;
    std::string_view bus;  ///< Only INIT lines have it. In a container every GPU may be device 0.
  };
  /// A communicator at an address in a process.
  struct Address {
    std::size_t rank = 0;
    std::uint32_t group = 0;
    bool is_complete = true;
  };

  static Origin origin_before(std::string_view text);
  void read_line(std::string_view line);
  bool read_call(const Origin& origin, std::string_view name, std::string_view fields);
  void read_init(Origin origin, std::string_view fields);
  Address* find_address(const Origin& origin, std::uint64_t pointer);
  Address& add_address(const Origin& origin, std::uint64_t pointer, RankGroup group);
  std::size_t rank_at(const Origin& origin);

  JobTrace& job_;
  std::deque<LoggedRank> ranks_;
  std::uint64_t call_lines_ = 0;
  // Of one file, as containers can share a host name and a process id.
  std::string path_;
  std::unordered_map<std::uint64_t, std::vector<Address>> addresses_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> ranks_by_process_;
  std::uint64_t torn_heads_ = 0;
  std::uint64_t torn_tails_ = 0;
};

}  // namespace collbench::traces
