#include "transports/groups/topology_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "transports/groups/topology_conf.h"
#include "transports/groups/topology_lines.h"
#include "transports/groups/topology_table.h"

namespace collbench {
namespace {

void refuse_yaml(const TopologyLine& line) {
  const std::string_view text = line.text;
  const std::string_view key = trim(text.substr(text.starts_with('-') ? 1 : 0));
  if (!key.starts_with("topology:") && !key.starts_with("cluster_default:")) return;
  throw UsageError(
      "{}: collbench does not read topology.yaml; give it what 'scontrol show topology' prints, or "
      "under srun leave --topology out",
      line.place);
}

}  // namespace

TopologyFile read_topology(const std::string& path) {
  auto [lines, files] = read_topology_lines(path);
  std::ranges::for_each(lines, refuse_yaml);
  const bool is_conf = std::ranges::any_of(lines, starts_with_key, &TopologyLine::text);
  TopologyFile file{is_conf ? parse_topology_conf(lines) : parse_topology_table(lines),
                    std::move(files)};
  file.topology.validate();
  if (file.topology.first_host().empty()) throw UsageError(path + " lists no host");
  // Slurm's names are unique, but a table may number the racks of each pod from 1.
  if (const std::string name = file.topology.switch_with_several_parents();
      !is_conf && !name.empty()) {
    file.warnings.push_back(fmt::format(
        "{} puts {} under several switches, and it is taken for one switch; if it is several, give "
        "each its own name",
        path, quote(name)));
  }
  return file;
}

}  // namespace collbench
