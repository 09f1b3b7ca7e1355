#pragma once

#include <cstdint>
#include <optional>

namespace collbench {

enum class Registration : std::uint8_t { kNone, kLocal, kSymmetric };

/// How NCCL is set up for a whole run.
struct Tuning {
  Registration registration = Registration::kNone;
  bool is_non_blocking = false;
  std::optional<int> cta_policy = {};
  /// Memory comes from NCCL, and scheduling is NVLink-centric, as nccl-tests has them.
  bool is_like_nccl_tests = false;

  bool is_asked_for() const {
    return registration != Registration::kNone || is_non_blocking || cta_policy;
  }
};

}  // namespace collbench
