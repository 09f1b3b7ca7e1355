#include "transports/control/control.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/machine.h"
#include "transports/control/checksum.h"

namespace collbench {
namespace {

struct StepFailure {
  std::string message;
  std::string host;
  bool usage = false;
  FailureSource source = FailureSource::kOther;
};

void fields(auto& wire, StepFailure& f) { wire(f.message, f.host, f.usage, f.source); }

}  // namespace

std::vector<std::string> StarControl::gather(std::string message) {
  if (index() != 0) {
    send_to(0, with_checksum(message, copies_));
    return {};
  }
  std::vector<std::string> all = {std::move(message)};
  for (int member = 1; member < size(); ++member) all.push_back(receive_checked(member));
  if (is_beyond_repair_) require_intact();
  return all;
}

std::string StarControl::broadcast(std::string message) {
  if (index() != 0) {
    message = receive_checked(0);
    if (is_beyond_repair_) require_intact();
    return message;
  }
  const std::string frame = with_checksum(message, copies_);
  for (int member = 1; member < size(); ++member) send_to(member, frame);
  return message;
}

void StarControl::stop_repairing() {
  copies_ = 1;
  require_intact();
}

std::string StarControl::receive_checked(int member) {
  CheckedMessage checked = verify_checksum(receive_from(member), copies_);
  if (checked.is_damaged) damaged_.insert(member);
  is_beyond_repair_ |= !checked.message;
  return std::move(checked.message).value_or("");
}

void StarControl::require_intact() const {
  if (!damaged_.empty()) throw DamagedMessage({damaged_.begin(), damaged_.end()});
}

void all_or_none(Control& control, const std::function<void()>& step) {
  StepFailure own;
  try {
    step();
  } catch (const std::exception& error) {
    own = {error.what(), host_name(), dynamic_cast<const UsageError*>(&error) != nullptr,
           source_of(error)};
  }
  const StepFailure agreed = decide(control, own, [](const std::vector<StepFailure>& all) {
    const auto failed = std::ranges::find_if(all, [](auto& f) { return !f.message.empty(); });
    StepFailure first = failed == all.end() ? StepFailure{} : *failed;
    if (failed != all.end() && failed != all.begin())
      first.message = fmt::format("on {}: {}", first.host, first.message);
    return first;
  });
  if (!agreed.message.empty()) throw SharedError(agreed.message, agreed.usage, agreed.source);
}

}  // namespace collbench
