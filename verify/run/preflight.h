#pragma once

// The classic mistakes of a launch. Every member calls these together, and all throw a SharedError
// that says what to change.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transports/control/control.h"

namespace collbench {

/// Something that all processes must have alike.
struct Fact {
  std::string name;
  std::string value;
  bool is_option = true;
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

/// This one needs no messages.
void require_expected(const Expectations& expected, std::span<const std::string> hosts,
                      bool has_gpus);

}  // namespace collbench
