#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "transports/launch/launcher.h"

namespace collbench {

/// Tells a library's start that is slow from one that a process is missing from. Processes know no
/// addresses yet, so each that has waited a while keeps renaming an entry of its own in a folder: a
/// temporary one on one host, and otherwise one in the working directory, in the hope that hosts
/// share it. A new name, unlike a new time stamp, is not hidden by a network file system's cache.
class FileHeartbeat {
 public:
  /// It beats several times within `timeout`.
  FileHeartbeat(const Launcher& launcher, Duration timeout);
  FileHeartbeat(const FileHeartbeat&) = delete;
  FileHeartbeat& operator=(const FileHeartbeat&) = delete;
  ~FileHeartbeat();

  /// Beats and reads the folder when that is due. `now` counts from this object's making.
  void update(Duration now);

  /// The processes that have had no beat for `silence`; none if that cannot be told. Any process
  /// but the first gets an answer only if the first is among them.
  std::vector<int> missing(Duration silence) const;
  /// Whether some process has missed its last few beats.
  bool is_any_late() const { return !missing(3 * interval_).empty(); }

  /// Removes the folder, which tells the others that the start has been given up.
  void abort_start() const;
  bool is_start_aborted() const { return is_start_aborted_; }

 private:
  void beat();
  void read(Duration now);

  Launcher launcher_;
  Duration interval_;
  Duration next_beat_ = interval_;
  std::filesystem::path folder_;
  std::filesystem::path entry_;  ///< Empty until the first beat.
  int beats_ = 0;
  bool is_start_aborted_ = false;

  bool is_shared_;
  std::set<std::string> names_;  ///< At the last reading.
  Duration last_read_ = {};
  std::vector<Duration> last_beat_;  ///< By process.
};

}  // namespace collbench
