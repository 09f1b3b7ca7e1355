#pragma once

#include <string>
#include <vector>

#include "reports/records/report.h"

namespace collbench {

/// The text that people read, in pieces, so that rows can be shown as cases end. Every line but
/// the verdict fits 100 columns.
class Table {
 public:
  std::string heading(const Setup& setup);
  std::string rows(const Result& result);
  std::string footer(const Report& report) const;

 private:
  std::string footnote_mark(const std::string& own_work);

  bool tail_ = false;
  Qualifiers qualifiers_;
  std::string skip_reason_;
  std::vector<std::string> footnotes_;
};

}  // namespace collbench
