#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verify/check/slots.h"

namespace collbench {

/// The member on which a fault was found.
struct FaultContext {
  Device& device;
  const Slots& slots;
  int rank;
  const std::string& host;

  const ValueSpec& spec() const { return slots.values().spec(); }
};

/// Some of a fault's wrong elements, from both ends of it.
struct ErrorSample {
  ErrorSample(const Fault& found, const FaultContext& where);

  struct Element {
    std::uint64_t offset;  ///< In the fault's region.
    std::uint64_t actual;
    std::uint64_t expected;
  };

  /// Whether a fit of all elements, each worth `bits`, to one of `candidates` cannot be chance.
  bool is_conclusive(double bits, double candidates) const;

  /// Whether every element is that of `pattern`, for a region that starts at its index `first`.
  bool all_equal(const Pattern& pattern, std::uint64_t first) const;

  const Fault& fault;
  const FaultContext& context;
  const Format& format;
  std::vector<Element> elements;
  std::vector<std::byte> head;  ///< The memory from the first wrong element on, right or wrong.
  double bits_each;             ///< What one element's value tells, at least.
};

/// What happened to the wrong elements. `predicate` completes "elements 4 to 7 ...".
struct Explanation {
  ErrorKind kind;
  std::string predicate;
  std::optional<int> source_rank = {};
};

/// A contribution that is missing or doubled, or another operator.
std::optional<Explanation> explain_by_arithmetic(const ErrorSample& sample);

/// Data from another index or member.
std::optional<Explanation> explain_by_search(const ErrorSample& sample);

}  // namespace collbench
