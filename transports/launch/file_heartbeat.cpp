#include "transports/launch/file_heartbeat.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>

#include "base/hash.h"
#include "base/machine.h"

namespace collbench {

namespace fs = std::filesystem;

namespace {

constexpr int kBeatsPerTimeout = 8;

/// Entries are named PROCESS.BEAT.HOST.
std::string host_suffix() { return fmt::format(".{:016x}", derive(0, host_name())); }

}  // namespace

FileHeartbeat::FileHeartbeat(const Launcher& launcher, Duration timeout)
    : launcher_(launcher),
      interval_(timeout / kBeatsPerTimeout),
      is_shared_(launcher.is_on_one_host),
      last_beat_(launcher.processes) {
  std::string job = launcher.job;
  if (job.empty() && launcher.is_on_one_host) job = std::to_string(getppid());
  if (job.empty() || launcher.processes == 1) return;
  folder_ = fs::path(launcher.is_on_one_host ? environment().temporary_folder : ".") /
            fmt::format(".collbench-{:016x}", derive(getuid(), job));
}

FileHeartbeat::~FileHeartbeat() {
  if (entry_.empty()) return;
  rmdir(entry_.c_str());
  rmdir(folder_.c_str());
}

void FileHeartbeat::update(Duration now) {
  if (folder_.empty() || is_start_aborted_ || now < next_beat_) return;
  next_beat_ += interval_;
  beat();
  // Thousands of processes reading at every beat would load the file server.
  if (launcher_.process == 0 || now - last_beat_[0] >= kBeatsPerTimeout / 2 * interval_) read(now);
}

void FileHeartbeat::beat() {
  const fs::path next =
      folder_ / fmt::format("{}.{}{}", launcher_.process, ++beats_, host_suffix());
  std::error_code error;
  if (entry_.empty()) {
    fs::create_directory(folder_, error);
    // A folder, since writing a file would follow a link that another user had planted.
    fs::create_directory(next, error);
  } else {
    fs::rename(entry_, next, error);
    is_start_aborted_ = error == std::errc::no_such_file_or_directory;
  }
  if (!error) entry_ = next;
}

void FileHeartbeat::read(Duration now) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator item(folder_, error), end; item != end; item.increment(error))
    names.insert(item->path().filename());
  if (error || entry_.empty()) return;
  const std::string own_host = host_suffix();
  for (const std::string& name : names) {
    int process = -1;
    std::from_chars(name.data(), name.data() + name.size(), process);
    if (process < 0 || process >= launcher_.processes || names_.contains(name)) continue;
    last_beat_[process] = now;
    is_shared_ |= !name.ends_with(own_host);
  }
  names_ = std::move(names);
  last_read_ = now;
}

std::vector<int> FileHeartbeat::missing(Duration silence) const {
  const auto is_absent = [&](int process) {
    return process != launcher_.process && last_read_ - last_beat_[process] >= silence;
  };
  std::vector<int> absent;
  if (!is_shared_ || (launcher_.process != 0 && !is_absent(0))) return absent;
  for (int process = 0; process < launcher_.processes; ++process) {
    if (is_absent(process)) absent.push_back(process);
  }
  return absent;
}

void FileHeartbeat::abort_start() const {
  if (std::error_code ignored; !entry_.empty()) fs::remove_all(folder_, ignored);
}

}  // namespace collbench
