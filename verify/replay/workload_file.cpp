#include "verify/replay/workload_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "base/errors.h"
#include "base/quantities.h"
#include "base/text_file.h"
#include "base/toml_file.h"
#include "reports/traces/read_trace.h"
#include "transports/groups/mesh.h"
#include "transports/groups/pairs.h"
#include "verify/plan/matrix_file.h"
#include "verify/replay/call_order.h"

namespace collbench {
namespace {

constexpr std::size_t kLargestWorkloadFile = std::size_t{256} << 20;
constexpr std::uint64_t kMostSteps = 10'000'000;

/// A TOML table whose keys are known, in any letter case.
class KeyedTable {
 public:
  KeyedTable(const std::vector<TomlEntry>& entries, std::initializer_list<Spelling> keys) {
    for (const TomlEntry& entry : entries) {
      entry.at_line([&] {
        const std::string_view key = std::data(keys)[find_spelling(keys, entry.key, "key")].name;
        if (!entries_.emplace(key, &entry).second) throw UsageError("{} is given twice", key);
      });
    }
  }

  bool has(std::string_view key) const { return entries_.contains(key); }

  /// If the key is there, `read` takes its values. Its errors get the key's line.
  void list(std::string_view key, const std::function<void(const Words&)>& read) const {
    if (!has(key)) return;
    const TomlEntry& entry = *entries_.at(key);
    entry.at_line([&] {
      if (!entry.tables.empty()) throw UsageError("{} takes a value, not a table", key);
      read(entry.values);
    });
  }

  /// The same, with a list as the text that an option would take.
  void value(std::string_view key, const std::function<void(const std::string&)>& read) const {
    list(key, [&](const Words& values) { read(text_of(values)); });
  }

  void tables(std::string_view key,
              const std::function<void(const std::vector<TomlEntry>&, const std::string& origin)>&
                  read) const {
    if (!has(key)) return;
    const TomlEntry& entry = *entries_.at(key);
    if (!entry.values.empty())
      throw UsageError("{}: write {} as a section", entry.origin, entry.key);
    for (const auto& table : entry.tables)
      read(table, table.empty() ? entry.origin : table[0].origin);
  }

  static std::string text_of(const Words& values) {
    const bool is_nested = values.size() > 1 && values[0].starts_with('[');
    std::string text = fmt::format("{}", fmt::join(values, is_nested ? ";" : ","));
    if (text.find('<') == std::string::npos)
      std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
    return text;
  }

 private:
  std::map<std::string_view, const TomlEntry*> entries_;
};

class WorkloadReader {
 public:
  explicit WorkloadReader(const std::string& path) {
    const std::vector<TomlEntry> entries = read_toml(path, kLargestWorkloadFile);
    require_format(entries, path);
    const KeyedTable top(entries, {{"format"},
                                   {"ranks"},
                                   {"mesh"},
                                   {"assumptions"},
                                   {"groups"},
                                   {"call", "calls"},
                                   {"step", "steps"},
                                   {"not_replayed"}});
    top.value("mesh",
              [&](auto& text) { workload_.ranks = mesh_.emplace(Mesh::parse(text)).ranks(); });
    top.value("ranks", [&](auto& text) {
      workload_.ranks = static_cast<int>(parse_whole(text, "ranks", 1, kMostRanks));
      if (mesh_ && mesh_->ranks() != workload_.ranks)
        throw UsageError("the mesh has {}, not {}", counted(mesh_->ranks(), "rank"), text);
    });
    if (workload_.ranks == 0) throw UsageError("{} needs ranks or a mesh", path);
    hosts_.resize(workload_.ranks);
    top.list("assumptions", [&](const Words& sentences) { workload_.assumptions = sentences; });
    top.tables("groups", [&](auto& table, auto& /*origin*/) { read_named_groups(table); });
    has_steps_ = top.has("step");
    top.tables("call", [&](auto& table, auto& origin) { read_call(table, origin); });
    top.tables("step", [&](auto& table, auto& origin) { read_step(table, origin); });
    top.tables("not_replayed", [&](auto& table, auto& origin) { read_omission(table, origin); });
    if (workload_.calls.empty()) throw UsageError("{} has no [[call]]", path);
    std::vector<bool> is_used(workload_.calls.size());
    for (const std::uint32_t call : workload_.order) is_used[call] = true;
    if (const auto idle = std::ranges::find(is_used, false); idle != is_used.end())
      throw UsageError("{}: no [[step]] names this call", origins_[idle - is_used.begin()]);
  }

  Workload take() && { return std::move(workload_); }

 private:
  /// Before all else, as a later format may have other keys.
  static void require_format(const std::vector<TomlEntry>& entries, const std::string& path) {
    const auto entry =
        std::ranges::find_if(entries, [](auto& own) { return same_name(own.key, "format"); });
    const std::string format = entry == entries.end() ? "" : KeyedTable::text_of(entry->values);
    if (same_name(format, kWorkloadFormat)) return;
    if (format.starts_with("collbench.workload/"))
      throw UsageError("{} has the format {}, which needs a newer collbench", path, quote(format));
    throw UsageError("{} is no workload file; one begins with format = \"{}\"", path,
                     kWorkloadFormat);
  }

  std::size_t add_groups(Grouping grouping) {
    const auto [place, is_new] = known_groups_.try_emplace(grouping, workload_.groups.size());
    if (is_new) workload_.groups.push_back(std::move(grouping));
    return place->second;
  }

  /// A name from [groups], axes of the mesh, or lists of ranks.
  std::size_t groups_for(const std::string& text) {
    if (const auto found = named_groups_.find(text); found != named_groups_.end())
      return found->second;
    const bool is_word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
    const bool is_world = same_name(text, "world") || same_name(text, "all");
    if (is_word && !is_world && !mesh_)
      throw UsageError("{} is not in [groups], and there is no mesh", quote(text));
    return named_groups_[text] = add_groups(is_world  ? whole_world(workload_.ranks)
                                            : is_word ? mesh_->groups_along(text)
                                                      : parse_groups(text, hosts_));
  }

  void read_named_groups(const std::vector<TomlEntry>& table) {
    for (const TomlEntry& entry : table) {
      const std::size_t own =
          entry.at_line([&] { return groups_for(KeyedTable::text_of(entry.values)); });
      named_groups_[entry.key] = own;
    }
  }

  static WorkloadCall::Part parse_tensor(std::string_view text, DataType dtype) {
    const std::size_t colon = text.find(':');
    if (colon != std::string_view::npos)
      dtype = parse_value<DataType>(trim(text.substr(colon + 1)));
    const std::uint64_t bytes = parse_size(text.substr(0, colon), "bytes");
    if (bytes == 0 || bytes % size_of(dtype) != 0)
      throw UsageError("{} bytes are no whole number of {} elements", bytes, name_of(dtype));
    return {dtype, bytes / size_of(dtype)};
  }

  static void read_operands(const KeyedTable& keys, const Grouping& groups, WorkloadCall& call) {
    DataType dtype = DataType::kFloat32;
    keys.value("dtype", [&](auto& text) { dtype = parse_value<DataType>(text); });
    keys.list("bytes", [&](const Words& tensors) {
      if (tensors.size() > 1 && traits_of(call.collective).ragged)
        throw UsageError("{} takes one size", name_of(call.collective));
      for (const std::string& text : tensors) call.tensors.push_back(parse_tensor(text, dtype));
    });
    keys.value("matrix", [&](auto& text) {
      if (keys.has("bytes")) throw UsageError("give bytes or a matrix, not both");
      call.matrix = parse_matrix(text);
      call.tensors = {{dtype, 0}};
      for (const Group& group : groups) {
        if (call.matrix.size() != group.size() * group.size())
          throw UsageError("the matrix needs a row for each of {}",
                           counted(group.size(), "member"));
      }
    });
  }

  static void refuse_idle_keys(const KeyedTable& keys, Collective collective) {
    const Traits& traits = traits_of(collective);
    for (const auto& [key, applies] : {std::pair("op", traits.reduces),
                                       {"root", traits.rooted != Rooted::kNo},
                                       {"pairs", collective == Collective::kPermute},
                                       {"matrix", collective == Collective::kAllToAllV},
                                       {"bytes", traits.has_data()},
                                       {"placement", traits.has_data()}}) {
      const std::string message = fmt::format("{} takes no {}", name_of(collective), key);
      if (!applies) keys.list(key, [&](const Words&) { throw UsageError(message); });
    }
  }

  WorkloadCall call_from(const KeyedTable& keys, const std::string& origin) {
    static constexpr auto kPlacements =
        std::to_array<Spelling>({{"out", "out_of_place"}, {"in", "in_place"}});
    if (!keys.has("collective")) throw UsageError("{}: this [[call]] needs a collective", origin);
    WorkloadCall call;
    keys.value("collective", [&](auto& text) { call.collective = parse_value<Collective>(text); });
    refuse_idle_keys(keys, call.collective);
    if (!keys.has("groups")) call.groups = groups_for("world");
    keys.value("groups", [&](auto& text) { call.groups = groups_for(text); });
    const Grouping& groups = workload_.groups[call.groups];
    const auto members =
        static_cast<int>(std::ranges::min_element(groups, {}, &Group::size)->size());
    read_operands(keys, groups, call);
    if (call.tensors.empty() && traits_of(call.collective).has_data())
      throw UsageError("{}: this [[call]] needs bytes", origin);
    keys.value("op", [&](auto& text) {
      call.premultiplies = same_name(text, "premulsum");
      if (!call.premultiplies) call.op = parse_value<Op>(text);
    });
    keys.value("root", [&](auto& text) {
      call.root = static_cast<int>(parse_whole(text, "root", 0, members - 1));
    });
    keys.value("placement", [&](auto& text) {
      call.in_place = parse_name<bool>(kPlacements, text, "placement");
    });
    keys.value("pairs", [&](auto& text) {
      for (const auto [source, target] : Pairing::parse(text).pairs_for(members))
        call.pairs.emplace_back(source, target);
    });
    return call;
  }

  void read_call(const std::vector<TomlEntry>& table, const std::string& origin) {
    const KeyedTable keys(table, {{"name"},
                                  {"collective"},
                                  {"dtype"},
                                  {"bytes", "size"},
                                  {"matrix"},
                                  {"op"},
                                  {"root"},
                                  {"placement"},
                                  {"groups", "group axes"},
                                  {"pairs"},
                                  {"times", "weight repeat"}});
    const auto [place, is_new] = known_calls_.try_emplace(call_from(keys, origin), origins_.size());
    const std::uint32_t number = place->second;
    if (is_new) {
      workload_.calls.push_back(place->first);
      origins_.push_back(origin);
    }
    keys.value("name", [&](auto& name) {
      if (!names_.emplace(name, number).second) throw UsageError("{} names two calls", quote(name));
    });
    if (has_steps_) {
      if (!keys.has("name")) throw UsageError("{}: beside a [[step]], a call needs a name", origin);
      return keys.list("times", [](const Words&) {
        throw UsageError("beside a [[step]], its calls say how often, as in calls = \"name*4\"");
      });
    }
    workload_.order.push_back(number);
    keys.value("times", [&](auto& text) {
      repeat_tail(workload_.order, workload_.order.size() - 1,
                  parse_whole(text, "times", 1, kMostOrderedCalls));
    });
  }

  void read_step(const std::vector<TomlEntry>& table, const std::string& origin) {
    const KeyedTable keys(table, {{"calls"}, {"times", "repeat"}});
    const std::size_t start = workload_.order.size();
    keys.value("calls", [&](auto& text) { parse_order(text, names_, workload_.order); });
    const std::size_t length = workload_.order.size() - start;
    if (!keys.has("calls")) throw UsageError("{}: this [[step]] needs calls", origin);
    std::uint64_t times = 1;
    keys.value("times", [&](auto& text) {
      times = parse_whole(text, "times", 1, kMostSteps - workload_.step_starts.size());
      repeat_tail(workload_.order, start, times);
    });
    for (std::uint64_t step = 0; step < times; ++step)
      workload_.step_starts.push_back(start + step * length);
  }

  void read_omission(const std::vector<TomlEntry>& table, const std::string& origin) {
    const KeyedTable keys(table, {{"count"}, {"reason"}});
    NotReplayed& own = workload_.not_replayed.emplace_back();
    keys.value("count",
               [&](auto& text) { own.count = parse_whole(text, "count", 0, kLargestSize); });
    keys.list("reason",
              [&](const Words& text) { own.reason = fmt::format("{}", fmt::join(text, " ")); });
    if (!keys.has("count") || own.reason.empty())
      throw UsageError("{}: this [[not_replayed]] needs a count and a reason", origin);
  }

  Workload workload_;
  std::optional<Mesh> mesh_;
  Words hosts_;  ///< Unknown, but one for each rank.
  bool has_steps_ = false;
  std::map<std::string, std::size_t> named_groups_;
  std::map<Grouping, std::size_t> known_groups_;
  std::map<WorkloadCall, std::uint32_t> known_calls_;
  std::map<std::string, std::uint32_t> names_;
  Words origins_;  ///< By call.
};

bool is_workload_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (same_name(path.extension().string(), ".toml")) return true;
  if (!is_regular_file(path, ignored) || file_size(path, ignored) == 0) return false;
  TextFile file(path);
  for (int number = 0; number < 100; ++number) {
    const std::string_view line = trim(file.line().value_or(""));
    if (same_name(trim(line.substr(0, line.find('='))), "format") || same_name(line, "[[call]]"))
      return true;
  }
  return false;
}

}  // namespace

Workload read_workload_file(const std::string& path) { return WorkloadReader(path).take(); }

Workload read_workload(const Words& paths) {
  const auto file = std::ranges::find_if(paths, is_workload_file);
  if (file == paths.end()) return read_trace(paths);
  if (paths.size() > 1) throw UsageError("{} is a workload file, which is given alone", *file);
  return read_workload_file(*file);
}

}  // namespace collbench
