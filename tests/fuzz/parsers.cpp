// libFuzzer's entry for every parser of the project. FUZZ names one; see scripts/fuzz. Any input
// must be either read or refused with a UsageError.

#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>

#include "base/dates.h"
#include "base/errors.h"
#include "base/output_file.h"
#include "base/quantities.h"
#include "base/text.h"
#include "reports/compare/compare.h"
#include "reports/readers/results.h"
#include "reports/traces/read_trace.h"
#include "reports/writers/formats.h"
#include "reports/writers/view.h"
#include "transports/control/listener.h"
#include "transports/control/wire.h"
#include "transports/groups/host_location.h"
#include "transports/launch/rendezvous_address.h"
#include "verify/plan/limits.h"
#include "verify/plan/matrix_file.h"
#include "verify/plan/profile.h"
#include "verify/replay/replay.h"
#include "verify/replay/workload_file.h"
#include "verify/run/executor.h"
#include "verify/watch/failure_detector.h"

namespace collbench {
namespace {

template <typename Read>
void through_file(std::string_view text, Read read) {
  const FileDescriptor file(memfd_create("input", 0));
  write_all(file.get(), text, "the input");
  read("/proc/self/fd/" + std::to_string(file.get()));
}

/// Whatever is read must also survive every writer, and a comparison with itself.
void results(std::string_view text) {
  through_file(text, [](const std::string& path) {
    const std::vector<Report> reports = read_results(path, {Collective::kAllGather, 2});
    table_of(reports.front());
    for (const OutputFormat& format : output_formats()) format.writer()(reports.front());
    const Report comparison = compare(reports, reports, {});
    html_of({&comparison, 1});
  });
}

void sizes(std::string_view text) {
  if (text.starts_with('b')) parse_limit(Limit::Kind::kMinBusbw, text.substr(1));
  if (text.starts_with('l')) parse_limit(Limit::Kind::kMaxLatency, text.substr(1));
  if (text.starts_with('d')) parse_duration(text.substr(1), "--timeout");
  if (text.starts_with('p')) parse_percent(text.substr(1), "--tolerance");
  parse_sizes(text, "--sizes");
}

void layouts(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ' ');
  if (parts.size() != 4) return;
  const Mesh mesh = Mesh::parse(parts[0]);
  if (mesh.ranks() <= 256)
    Reshard(mesh, parse_shape(parts[1], "--global-shape"), parts[2], parts[3]).route();
}

void require_forest(const Fabric& fabric) {
  std::map<std::string, Words> above;
  for (const auto& [host, path] : fabric.switches) {
    if (path.empty()) std::abort();
    for (auto tier = path.begin(); tier != path.end(); ++tier) {
      const Words rest(tier + 1, path.end());
      if (above.try_emplace(*tier, rest).first->second != rest) std::abort();
    }
  }
}

/// A form feed parts two files, `a` and `b`, which are also tried as Slurm's address and pattern.
void topologies(std::string_view input) {
  std::string text(input);
  // An include must not reach any other file.
  std::ranges::replace(text, '/', '_');
  const std::size_t end = std::min(text.find('\f'), text.size());
  const std::string first = text.substr(0, end);
  const std::string second = text.substr(std::min(end + 1, text.size()));
  const std::vector<HostLocation> hosts = {{"n1", "", first, second}, {"n2.x"}, {"h", "n3"}};
  require_forest(locate_hosts(hosts, nullptr).fabric);
  std::filesystem::create_directory("topology-input");
  std::ofstream("topology-input/a") << first;
  std::ofstream("topology-input/b") << second;
  const TopologyFile file = read_topology("topology-input/a");
  require_forest(locate_hosts(hosts, &file).fabric);
}

void require_sound(const Workload& workload) {
  for (const std::uint32_t index : workload.order) {
    const WorkloadCall& call = workload.calls.at(index);
    const std::size_t size = workload.groups.at(call.groups).at(0).size();
    if (call.root < 0 || static_cast<std::size_t>(call.root) >= size) std::abort();
    if (call.collective == Collective::kAllToAllV && call.matrix.size() != size * size)
      std::abort();
  }
  for (const SiblingGroups& siblings : workload.groups) {
    std::vector<bool> is_member(workload.ranks);
    for (const std::vector<int>& group : siblings) {
      for (const int rank : group) {
        if (is_member.at(rank)) std::abort();
        is_member[rank] = true;
      }
    }
  }
}

/// Two form feeds part the files of ranks 0 and 1. The seeds choose the reader.
void rank_traces(std::string_view text) {
  const std::size_t end = std::min(text.find("\f\f"), text.size());
  std::vector<std::string> paths;
  for (const std::string_view part :
       {text.substr(0, end), text.substr(std::min(end + 2, text.size()))}) {
    if (part.empty()) continue;
    paths.push_back(environment().find("FUZZ").value_or("") + "-input-" +
                    std::to_string(paths.size()));
    // Overwriting a file would wait for the disk.
    std::filesystem::remove(paths.back());
    std::ofstream(paths.back()) << part;
  }
  require_sound(read_trace(paths));
}

/// What is saved must read back, and plan on other numbers of ranks too.
void workloads(std::string_view text) {
  through_file(text, [](const std::string& path) {
    const Workload workload = read_workload_file(path);
    if (workload.order.size() > 10'000 || workload.step_starts.size() > 10'000 ||
        workload.ranks > 256)
      return;
    for (const int ranks : {workload.ranks, 1, 6})
      plan_replay(workload, {.is_in_order = ranks > 1}, ranks);
    std::ofstream(path) << workload_text(workload);
    try {
      if (read_workload_file(path).order != workload.order) std::abort();
    } catch (const UsageError&) {
      std::abort();
    }
  });
}

void control_messages(std::string_view bytes) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) std::abort();
  Channel channel(1024);
  channel.adopt(0, FileDescriptor(ends[0]));
  const FileDescriptor peer(ends[1]);
  write_all(peer.get(), bytes.substr(0, 4096), "the input");
  shutdown(peer.get(), SHUT_WR);
  try {
    while (const std::optional<std::string> message = channel.receive(std::chrono::seconds(1))) {
      if (message->starts_with('c')) unpack<RankSummary>(message->substr(1));
      if (message->starts_with('w')) unpack<WatchMessage>(message->substr(1));
      unpack<JoinRequest>(*message);
    }
  } catch (const std::runtime_error&) {
    return;
  }
}

std::function<void(std::string_view)> chosen() {
  const std::map<std::string, std::function<void(std::string_view)>> targets = {
      {"sizes", sizes},
      {"groups",
       [](std::string_view text) {
         first_host_in(text);
         parse_groups(text, std::vector<std::string>{"a", "a", "b", "b", "c", "c"});
       }},
      {"pairs", [](std::string_view text) { Pairing::parse(text).pairs_for(6); }},
      {"dates", [](std::string_view text) { iso_date(parse_date(text, "--date")); }},
      {"layouts", layouts},
      {"profiles", [](std::string_view text) { through_file(text, read_profile); }},
      {"topology", topologies},
      {"logs", results},
      {"reports", results},
      {"nccl-log", rank_traces},
      {"pickle", rank_traces},
      {"flight-recorder", rank_traces},
      {"kineto", rank_traces},
      {"workloads", workloads},
      {"matrix", [](std::string_view text) { through_file(text, read_matrix); }},
      {"control", control_messages}};
  return targets.at(environment().find("FUZZ").value_or(""));
}

}  // namespace
}  // namespace collbench

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = collbench::chosen();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const collbench::UsageError&) {
    return 0;
  }
  return 0;
}
