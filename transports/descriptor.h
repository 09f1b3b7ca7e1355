#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/names.h"
#include "base/text.h"
#include "transports/communicator.h"

namespace collbench {

/// A command-line option that belongs to one transport.
struct TransportOption {
  std::string_view name;   ///< Without its dashes.
  std::string_view value;  ///< What it takes, for the help.
  std::string_view help;
  std::span<const Spelling> choices = {};  ///< None for a PATH.
  bool first_choice_is_unset = true;
};

/// The values of those that are set, by name.
using TransportOptions = std::map<std::string, std::string>;

/// The environment variables of a transport's library, as prefixes with spaces between them.
struct SettingNames {
  std::string_view recorded = {};
  std::string_view never_recorded = {};  ///< They hold a job's key or addresses.
  std::string_view of_launcher = {};     ///< A launcher sets them for itself.
  std::string_view per_process = {};     ///< They may differ between processes.
  /// The variable that names a file by which each process chooses its algorithms for itself.
  std::string_view rules_file = {};
  /// Files of NAME=value lines beneath the environment. The first to set a name wins.
  Words (*files)() = [] { return Words{}; };
};

/// How a library that has a launcher of its own starts processes and lets them meet.
struct Bootstrap {
  std::string_view join_function;  ///< For messages about a process that is stuck in it.
  /// The option that names the library. It also applies to other transports that meet through it.
  std::string_view library_option;
  /// Loads the library if it has not yet, and says which it is, or throws the reason why it cannot.
  /// This comes before the functions below.
  std::string (*load)(const TransportOptions&);
  /// The words that go before a program, to start so many copies of it on this host.
  Words (*launcher_command)(int processes);
  /// Starts the library until the result is destroyed. The calling thread makes every call to it;
  /// `other_ranks_run` says that the process has threads that do more than watch.
  std::unique_ptr<Control> (*join)(bool other_ranks_run);
};

/// What one process opens a transport with.
struct TransportRequest {
  DeviceKind device = DeviceKind::kCpu;
  int ranks = 1;  ///< In all processes.
  TransportOptions options = {};
  bool imitates_nccl_tests = false;
  int process = 0;
  bool share_gpu = false;
  bool is_on_one_host = true;
};

/// All that the rest of collbench knows of a transport. The folder NAME defines one as
/// `NAME::kDescriptor`, and a line in transports/table.cmake puts it in the table.
struct TransportDescriptor {
  enum class Ranks : std::uint8_t {
    kThreads,       ///< Of one process.
    kProcesses,     ///< With one rank each.
    kThreadPerGpu,  ///< In any number of processes.
  };

  std::string_view name;
  Ranks ranks;
  std::span<const DeviceKind> devices;  ///< The first is its default.
  std::span<const TransportOption> options = {};
  SettingNames settings = {};
  const Bootstrap* bootstrap = nullptr;  ///< With none, processes meet over collbench's sockets.
  const AlgorithmControl* algorithms = nullptr;  ///< With none, it cannot be tuned.
  /// Says what it would run on here, or throws the reason why it cannot.
  std::string (*describe)(const TransportOptions&);
  std::unique_ptr<Transport> (*open)(const TransportRequest&);
};

std::span<const TransportDescriptor* const> transports();

/// Null stands for `auto`. Throws UsageError.
const TransportDescriptor* parse_transport(std::string_view word);
std::string_view name_of(const TransportDescriptor* transport);

/// The transport that has this option, and the option.
std::pair<const TransportDescriptor*, const TransportOption*> find_transport_option(
    std::string_view name);

/// Throws a UsageError for a value that is none of the option's choices.
void set_transport_option(TransportOptions& options, std::string_view name, std::string_view value);

}  // namespace collbench
