#pragma once

#include <stdexcept>

namespace collbench {

/// The user asked for something malformed or impossible. Thrown before anything is measured.
/// Every other exception means a broken environment. Wrong data is a result, never an exception.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace collbench
