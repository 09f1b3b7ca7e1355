#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reports/records/report.h"
#include "reports/writers/view.h"

namespace collbench {

/// The text that people read. It has a row for each case, for a suite one for each scenario, and
/// for a health check one for each stage. Only the verdict and commands pass 100 columns.
class Table final : public View {
 public:
  std::string heading(const Setup& setup) override;
  std::string rows(const Result& result) override;
  std::string footer(const Report& report) override;

  /// A line on how far a soak has got.
  static std::string progress(const Soak& soak, double elapsed_s);

 private:
  struct Scenario {
    std::string name;
    std::uint64_t passed = 0;
    std::uint64_t failed = 0;
    std::uint64_t skipped = 0;
    std::string details = {};
  };

  std::string case_row(const Result& result);
  std::string add_to_scenario(const Result& result);
  std::string end_scenario();
  std::string details(const Result& result);
  std::string footnote_mark(const std::string& own_work);

  bool tail_ = false;
  Purpose purpose_ = Purpose::kSweep;
  Qualifiers qualifiers_;
  std::string last_reason_;
  std::vector<std::string> footnotes_;
  std::uint64_t failures_ = 0;
  Scenario scenario_;
  std::map<std::string, std::uint64_t> skip_reasons_;
};

}  // namespace collbench
