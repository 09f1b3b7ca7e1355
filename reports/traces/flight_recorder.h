#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "reports/traces/document.h"
#include "reports/traces/job_trace.h"

namespace collbench::traces {

/// Reads one rank's dump of PyTorch's Flight Recorder.
class FlightRecorderReader final : public ItemReader {
 public:
  FlightRecorderReader(const std::string& path, JobTrace& job) : job_(job), rank_{.path = path} {}

  bool wants(std::string_view key, const nlohmann::json& so_far) const override;
  void take(const nlohmann::json& entry) override;
  /// Adds the rank to the job. False if the document is no dump.
  bool finish(const nlohmann::json& top);

 private:
  std::uint32_t group_named(std::string_view name, std::string_view description);

  JobTrace& job_;
  RankTrace rank_;
  std::map<std::uint64_t, std::uint32_t> group_by_name_;
  std::uint64_t entries_ = 0;
  bool has_numbers_ = true;
};

}  // namespace collbench::traces
