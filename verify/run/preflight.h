#pragma once

// The classic mistakes of a launch. Every member calls these together, and all throw a SharedError
// that says what to change.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/cuda/cuda_device.h"
#include "reports/records/verdict.h"
#include "transports/control/control.h"
#include "transports/launch/launch.h"

namespace collbench {

/// Something that all processes must have alike.
struct Fact {
  std::string name;
  std::string value;
  bool is_option = true;
};

class Disagreement : public SharedError {
 public:
  using SharedError::SharedError;
};

/// `hosts` is by rank.
void require_agreement(Control& processes, const std::vector<Fact>& facts,
                       std::span<const std::string> hosts);

/// `uuid` is of this rank's GPU.
void require_own_gpus(Control& ranks, const std::string& uuid, std::span<const std::string> hosts);

struct Expectations {
  std::optional<int> hosts = {};
  std::optional<int> gpus = {};  ///< In use on each host.
};

/// Empty if the job is as large as expected. It needs no messages. `cuda` is by process, and is
/// needed only where GPUs are expected.
std::optional<Interruption> shortfall_from(const Expectations& expected, const Launch& launch,
                                           std::span<const std::string> hosts,
                                           std::span<const CudaStatus> cuda);

void fields(auto& wire, CudaStatus& s) { wire(s.gpus, s.problem, s.is_software_problem, s.uuids); }

}  // namespace collbench
