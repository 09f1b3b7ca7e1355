#pragma once

#include <memory>
#include <string>

#include "reports/records/report.h"

namespace collbench {

/// The text that a run prints, in pieces, so that it can be shown as cases end.
class View {
 public:
  virtual ~View() = default;

  /// A run that fails in its set-up has only a footer.
  virtual std::string heading(const Setup& setup) = 0;
  virtual std::string rows(const Result& result) = 0;
  virtual std::string footer(const Report& report) = 0;

  /// Whether that lone footer is a message for standard error.
  virtual bool fails_aside() const { return true; }
};

std::unique_ptr<View> table_view();
/// The same, all at once.
std::string table_of(const Report& report);
/// The table's line on how far a soak has got.
std::string soak_progress(const Soak& soak, double elapsed_s);

/// One line, as Nagios wants it of a plugin.
std::unique_ptr<View> nagios_view();
/// For one of collbench's own exit codes.
int nagios_code(int code);

}  // namespace collbench
