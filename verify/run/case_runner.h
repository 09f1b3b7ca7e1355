#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "reports/live/recorder.h"
#include "verify/run/trial.h"

namespace collbench {

/// Runs cases on one rank. It knows neither the transport nor the device.
class CaseRunner {
 public:
  /// `recorder` is null on every rank but 0. `rank.memory` is not needed until `run`.
  CaseRunner(const Rank& rank, Recorder* recorder) : rank_(rank), recorder_(recorder) {}

  /// What `run` needs of the rank's memory.
  std::uint64_t bytes_for(const Case& item) const;

  /// Every rank calls this together. Only rank 0's result is whole.
  Result run(const Case& item);

 private:
  Support support_for(const Case& item) const;
  int longest_batch_for(const Case& item) const;
  Communicator* communicator_for(const std::shared_ptr<const Partition>& partition);
  Result measure(const Case& item, Trial& trial, const std::string& own_work);

  const Rank& rank_;
  Recorder* recorder_;
  /// In the order of their making, which is the same on all ranks, as freeing one is collective.
  std::vector<std::pair<std::shared_ptr<const Partition>, std::unique_ptr<Communicator>>> groups_;
};

}  // namespace collbench
