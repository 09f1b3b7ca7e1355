#include "tests/standin/nccl_algorithms.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "tests/standin/cuda_runtime.h"

namespace standin {
namespace {

using Names = std::set<std::string>;
using Enabled = std::map<std::string, Names>;

std::vector<std::string> pieces(const std::string& text, char separator) {
  std::vector<std::string> all;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) all.push_back(piece);
  return all;
}

/// In lower case. The environment wins over the file.
std::string value_of(const std::string& name) {
  const char* const own = std::getenv(name.c_str());
  std::string value = own == nullptr ? "" : own;
  const char* const path = std::getenv("NCCL_CONF_FILE");
  std::ifstream file(path == nullptr ? "" : path);
  for (std::string line; value.empty() && std::getline(file, line);) {
    if (line.starts_with(name + "=")) value = line.substr(name.size() + 1);
  }
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::tolower(c); });
  return value;
}

/// By collective. One that the list does not touch is absent.
std::optional<Enabled> parse_list(const std::string& text, const Names& known) {
  const Names collectives = {"allreduce", "allgather", "reducescatter", "broadcast", "reduce"};
  Enabled enabled;
  for (const std::string& entry : pieces(text, ';')) {
    const std::vector<std::string> parts = pieces(entry, ':');
    if (parts.empty() || (parts.size() == 1 ? !enabled.empty() : !collectives.contains(parts[0])))
      return std::nullopt;
    const bool excludes = parts.back().starts_with('^');
    Names names = excludes ? known : Names{};
    for (const std::string& name : pieces(parts.back().substr(excludes ? 1 : 0), ',')) {
      if (!known.contains(name)) return std::nullopt;
      if (names.erase(name) == 0 && !excludes) names.insert(name);
    }
    for (const std::string& collective : parts.size() == 1 ? collectives : Names{parts[0]})
      enabled[collective] = names;
  }
  return enabled;
}

}  // namespace

std::optional<Algorithms> Algorithms::read() {
  const std::string algorithms = value_of("NCCL_ALGO");
  const std::string protocols = value_of("NCCL_PROTO");
  const auto by_algorithm = parse_list(
      algorithms, {"ring", "tree", "collnetdirect", "collnetchain", "nvls", "nvlstree", "pat"});
  const auto by_protocol = parse_list(protocols, {"ll", "ll128", "simple"});
  if (!by_algorithm || !by_protocol) return std::nullopt;
  for (const auto& [collective, names] : *by_protocol)
    expect(!names.contains("ll128"), "LL128 is not forced on a path where NCCL would not use it");
  return Algorithms{algorithms + " " + protocols, *by_algorithm};
}

Names Algorithms::left_for(std::string collective, bool sums_floats) const {
  std::erase(collective, '_');
  Names left = {"ring"};
  if (collective == "allreduce") left.insert("tree");
  if (collective == "allreduce" && sums_floats && setting("STANDIN_NVLS", 0) != 0)
    left.insert("nvls");
  if (const auto own = enabled.find(collective); own != enabled.end())
    std::erase_if(left, [&](const std::string& name) { return !own->second.contains(name); });
  return left;
}

bool is_only(const Names& left, const char* variable) {
  const char* const name = std::getenv(variable);
  return name != nullptr && left == Names{name};
}

}  // namespace standin
