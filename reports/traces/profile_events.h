#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "reports/traces/document.h"
#include "reports/traces/job_trace.h"
#include "reports/traces/torch_call.h"

namespace collbench::traces {

/// An event that is about a call. One call leaves several, and each tells a part.
struct ProfileEvent {
  enum class Layer : std::uint8_t {
    kOperator,  ///< `c10d::allreduce_`
    kRecord,    ///< `record_param_comms`
    kNccl,      ///< `nccl:all_reduce`, within the two above
    kGloo,      ///< `gloo:all_reduce`, later and on another thread
    kKernel,    ///< With a copy of the record
  };

  double start = 0;
  double end = 0;
  /// A record's sizes are kept here, so that records that differ only in them share the rest.
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  std::uint32_t details = 0;
  std::uint16_t thread = 0;  ///< A hash.
  Layer layer = Layer::kOperator;
};

struct EventDetails {
  TorchCall call;
  RankGroup group = {};  ///< Only a record has one.
};

/// Keeps the few events of a PyTorch profile that are about collectives or steps.
class ProfileEvents final : public ItemReader {
 public:
  ProfileEvents(const std::string& path, JobTrace& job) : rank{.path = path}, job_(job) {}

  bool wants(std::string_view key, const nlohmann::json& so_far) const override;
  void take(const nlohmann::json& event) override;

  RankTrace rank;
  std::deque<ProfileEvent> events;
  std::deque<EventDetails> details;
  std::map<std::string, std::pair<double, double>> steps;  ///< By name: start and length.
  bool has_timed_events = false;

 private:
  EventDetails record_in(const nlohmann::json& args);

  JobTrace& job_;
  std::unordered_map<std::uint64_t, std::uint32_t> details_by_digest_;
  std::unordered_map<std::uint64_t, int> members_by_digest_;
  std::unordered_set<std::uint64_t> launches_;
  bool has_records_ = false;
};

}  // namespace collbench::traces
