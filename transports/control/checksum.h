#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collbench {

/// `copies` of the message, each followed by its checksum.
std::string with_checksum(std::string_view message, int copies = 1);

struct CheckedMessage {
  std::optional<std::string> message = {};  ///< Empty if no copy is intact.
  bool is_damaged = false;                  ///< Whether any copy is.
};

CheckedMessage verify_checksum(std::string_view frame, int copies = 1);

}  // namespace collbench
