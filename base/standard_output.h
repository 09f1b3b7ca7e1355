#pragma once

// Libraries print to standard output, as NCCL does with NCCL_DEBUG, where reports go too.

#include <string>

namespace collbench {

/// Makes what libraries print to standard output appear at once, as a hang ends in no flush.
void unbuffer_library_output();

/// From now on, what libraries print to standard output goes to standard error. Call it before any
/// other thread starts.
void divert_library_output();
/// Undoes that, for a child process that is to write the reports.
void restore_library_output();

/// The descriptor of what was standard output when the process began.
int standard_output();

/// Whether `path` is "-" or another name for standard output. Names such as /dev/stdout lead to
/// standard error after a diversion, so ask before it.
bool names_standard_output(const std::string& path);

/// Whether `path` is the file that `descriptor` has open.
bool is_open_as(const std::string& path, int descriptor);

}  // namespace collbench
