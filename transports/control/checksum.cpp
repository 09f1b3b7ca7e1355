#include "transports/control/checksum.h"

#include <cstdint>
#include <functional>

#include "transports/control/wire.h"

namespace collbench {
namespace {

using Checksum = std::uint64_t;

Checksum checksum_of(std::string_view message) { return std::hash<std::string_view>{}(message); }

}  // namespace

std::string with_checksum(std::string_view message, int copies) {
  const std::string checksum = pack(checksum_of(message));
  std::string frame;
  for (int copy = 0; copy < copies; ++copy) frame.append(message).append(checksum);
  return frame;
}

CheckedMessage verify_checksum(std::string_view frame, int copies) {
  const std::size_t each = frame.size() / copies;
  if (each < sizeof(Checksum) || each * copies != frame.size()) return {.is_damaged = true};
  CheckedMessage checked;
  for (; !frame.empty(); frame.remove_prefix(each)) {
    const std::string_view message = frame.substr(0, each - sizeof(Checksum));
    if (unpack<Checksum>(frame.substr(message.size())) == checksum_of(message)) {
      checked.message = message;
    } else {
      checked.is_damaged = true;
    }
  }
  return checked;
}

}  // namespace collbench
