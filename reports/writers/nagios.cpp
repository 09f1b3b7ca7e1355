#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/writers/view.h"

namespace collbench {
namespace {

constexpr std::array kStates = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};

class NagiosView final : public View {
 public:
  std::string heading(const Setup& /*setup*/) override { return ""; }
  std::string rows(const Result& /*result*/) override { return ""; }
  bool fails_aside() const override { return false; }

  std::string footer(const Report& report) override {
    std::string line = fmt::format(
        "COLLBENCH {}: {}", kStates.at(nagios_code(exit_code(report.verdict))), report.summary);
    // A bar begins the performance data.
    std::ranges::replace(line, '|', '/');
    line += fmt::format(" | suspects={} switches={} intermittent={}", report.suspects.size(),
                        std::ranges::count(report.suspects, Suspect::Kind::kSwitch, &Suspect::kind),
                        std::ranges::count(report.suspects, true, &Suspect::intermittent));
    const Health health = report.health.value_or(Health{});
    if (health.resolution) line += fmt::format(" resolution={:.3f}", *health.resolution);
    for (const Health::Stage& stage : health.stages)
      line += fmt::format(" {}_busbw_gb_s={:.3f}", stage.name, stage.busbw_gb_s);
    return line + "\n";
  }
};

}  // namespace

std::unique_ptr<View> nagios_view() { return std::make_unique<NagiosView>(); }

// A checker that is broken is no reason to take a node out, so its own failures are UNKNOWN.
int nagios_code(int code) {
  if (code == 0) return 0;
  if (code == exit_code(Verdict::kSlow)) return 1;
  return code == exit_code(Verdict::kWrong) || code == exit_code(Verdict::kTimeout) ? 2 : 3;
}

}  // namespace collbench
