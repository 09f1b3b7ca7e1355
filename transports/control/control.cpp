#include "transports/control/control.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/errors.h"
#include "kernels/host/machine.h"

namespace collbench {
namespace {

struct Failure {
  std::string message;
  std::string host;
  bool usage = false;
};

void fields(auto& wire, Failure& f) { wire(f.message, f.host, f.usage); }

}  // namespace

std::vector<std::string> StarControl::gather(std::string message) {
  if (index() != 0) {
    send_to(0, message);
    return {};
  }
  std::vector<std::string> all = {std::move(message)};
  for (int member = 1; member < size(); ++member) all.push_back(receive_from(member));
  return all;
}

std::string StarControl::broadcast(std::string message) {
  if (index() != 0) return receive_from(0);
  for (int member = 1; member < size(); ++member) send_to(member, message);
  return message;
}

void all_or_none(Control& control, const std::function<void()>& step) {
  Failure own;
  try {
    step();
  } catch (const std::exception& error) {
    own = {error.what(), host_name(), dynamic_cast<const UsageError*>(&error) != nullptr};
  }
  const Failure agreed = decide(control, own, [](const std::vector<Failure>& all) {
    const auto failed = std::ranges::find_if(all, [](auto& f) { return !f.message.empty(); });
    Failure first = failed == all.end() ? Failure{} : *failed;
    if (failed != all.end() && failed != all.begin()) {
      first.message = fmt::format("on {}: {}", first.host, first.message);
    }
    return first;
  });
  if (!agreed.message.empty()) throw SharedError(agreed.message, agreed.usage);
}

}  // namespace collbench
