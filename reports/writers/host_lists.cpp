#include "reports/records/verdict.h"
#include "reports/writers/formats.h"

namespace collbench {
namespace {

std::string lines_of(const std::vector<std::string>& hosts) {
  std::string text;
  for (const std::string& host : hosts) text += host + "\n";
  return text;
}

}  // namespace

Writer bad_hosts_writer() {
  return [](const Report& report) { return lines_of(bad_hosts(report)); };
}

Writer good_hosts_writer() {
  return [](const Report& report) { return lines_of(good_hosts(report)); };
}

}  // namespace collbench
