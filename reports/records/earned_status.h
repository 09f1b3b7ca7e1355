#pragma once

#include <cstdint>

#include "reports/records/outcome.h"

namespace collbench {

/// What the checks say that they examined, held against what the plan owes.
class CheckTally {
 public:
  /// For one rank and one batch, so that too many in one place cannot hide too few in another.
  void add(std::uint64_t examined, std::uint64_t owed) {
    owed_ += owed;
    is_exact_ &= examined == owed;
  }

  bool is_complete() const { return is_exact_ && owed_ > 0; }

 private:
  std::uint64_t owed_ = 0;
  bool is_exact_ = true;
};

/// A Status that cannot be set to a pass: assigning Status::kPass, or a status that is not known at
/// compile time, does not compile.
class EarnedStatus {
 public:
  struct Failure {
    consteval Failure(Status other) : status(other) {
      if (other == Status::kPass) throw "a pass comes only from EarnedStatus::of_checks";
    }
    Status status;
  };

  EarnedStatus() = default;

  static EarnedStatus of_checks(const CheckTally& tally, bool found_wrong) {
    if (found_wrong) return EarnedStatus(Status::kWrong);
    return EarnedStatus(tally.is_complete() ? Status::kPass : Status::kError);
  }

  /// A drill passes only by having been found wrong or slow, for the reason that was injected.
  EarnedStatus as_drill(bool is_named) const {
    const bool is_caught = status_ == Status::kWrong || status_ == Status::kSlow;
    return EarnedStatus(is_caught && is_named ? Status::kPass : Status::kError);
  }

  EarnedStatus& operator=(Failure failure) {
    status_ = failure.status;
    return *this;
  }

  operator Status() const { return status_; }
  friend std::string_view name_of(EarnedStatus earned) { return name_of(earned.status_); }

 private:
  /// Readers repeat what a stored report or log says.
  friend struct StoredStatus;

  explicit EarnedStatus(Status status) : status_(status) {}

  Status status_ = Status::kSkipped;
};

}  // namespace collbench
