#pragma once

// The libraries' settings, such as NCCL_ALGO, which each process has from its own environment.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "transports/descriptor.h"

namespace collbench {

using LibrarySettings = std::map<std::string, std::string>;

/// Every transport's files of settings.
Words settings_files();

/// The variables that tune any transport's library, as they are now, with `settings_files` beneath
/// them. It leaves out a launcher's private variables and anything named like a secret.
LibrarySettings library_settings();

/// A checksum of the transport's rules file, as this process finds it, or words that say it has
/// none.
std::string rules_digest(const TransportDescriptor& transport, const LibrarySettings& settings);

/// Says that the ranks do not have `subject` alike, and which of them have each value.
std::string difference_warning(std::string_view subject,
                               const std::map<std::string, std::vector<int>>& ranks_by_value);

/// One for each setting that the processes do not have alike, unless it differs by design.
std::vector<std::string> settings_warnings(std::span<const LibrarySettings> processes,
                                           int ranks_per_process);

/// "env NAME=value " with the first process's settings, for a command that repeats a run. It leaves
/// out those that suit only that process or its launcher, and is empty if none is left.
std::string settings_prefix(std::span<const LibrarySettings> processes);

}  // namespace collbench
