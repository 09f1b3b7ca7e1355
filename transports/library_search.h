#pragma once

// Finds a library that is loaded at run time. `in_wheel` is its path under site-packages, and may
// have wildcards.

#include <string>

#include "base/text.h"

namespace collbench {

/// Only `pattern` has wildcards.
Words files_matching(const std::string& folder, const std::string& pattern);

/// What the user means by `path`: the file itself, which need not exist, or what a folder holds as
/// an install, a wheel, site-packages or an environment.
Words libraries_at(const std::string& path, const std::string& in_wheel);

/// In the active environment first, then on PYTHONPATH, beside PATH and in the user's home.
Words libraries_in_python_environments(const std::string& in_wheel);

}  // namespace collbench
