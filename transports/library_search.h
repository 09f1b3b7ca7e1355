#pragma once

// Finds a library that is loaded at run time. `in_wheel` is its path under site-packages, and may
// have wildcards.

#include <filesystem>
#include <string>

#include "base/text.h"

namespace collbench {

/// Only `pattern` has wildcards.
Words files_matching(const std::string& folder, const std::string& pattern);

/// What the user means by `path`: the file itself, which need not exist, or what a folder holds as
/// an install, a wheel, site-packages or an environment.
Words libraries_at(const std::string& path, const std::string& in_wheel);

/// The folder above this program's own, which is where a package or a wheel was installed.
std::filesystem::path install_prefix();

/// In the environment that this program's wheel was installed into. There are none if it came from
/// no wheel, or if the user has put such a library on LD_LIBRARY_PATH.
Words libraries_in_own_environment(const std::string& in_wheel);

/// In the active environment first, then on PYTHONPATH, beside PATH and in the user's home.
Words libraries_in_python_environments(const std::string& in_wheel);

}  // namespace collbench
