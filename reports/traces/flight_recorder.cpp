#include "reports/traces/flight_recorder.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/hash.h"
#include "reports/traces/torch_call.h"

namespace collbench::traces {
namespace {

using nlohmann::json;

/// A dump holds its rank only as the last number in its file's name.
int rank_in_file_name(const std::string& path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string name = std::filesystem::path(path).filename();
  const std::size_t end = name.find_last_of(kDigits) + 1;
  if (end == 0 || path.starts_with("/dev/") || path.starts_with("/proc/")) return -1;
  const std::size_t first = name.find_last_not_of(kDigits, end - 1) + 1;
  const std::uint64_t rank = digits_in(name.substr(first, end - first)).value_or(kMostTracedRanks);
  return rank < kMostTracedRanks ? static_cast<int>(rank) : -1;
}

}  // namespace

bool FlightRecorderReader::wants(std::string_view key, const json& /*so_far*/) const {
  return key.ends_with("_sizes") || key.ends_with("_dtypes") || key.ends_with("_id") ||
         key == "process_group" || key == "profiling_name" || key == "time_created_ns";
}

std::uint32_t FlightRecorderReader::group_named(std::string_view name,
                                                std::string_view description) {
  const auto [found, is_new] = group_by_name_.try_emplace(derive(0, name));
  if (is_new) found->second = rank_.add_group({.name = found->first, .has_own_name = true});
  rank_.groups[found->second].is_world |=
      description == "default_pg" || (name == "0" && description.empty());
  return found->second;
}

void FlightRecorderReader::take(const json& entry) {
  std::string_view name = text_in(field(entry, "profiling_name"));
  if (name.empty()) return rank_.skip("the entry names no call");
  ++entries_;
  const std::uint64_t recorded = whole_in(field(entry, "record_id")).value_or(0) + 1;
  rank_.lost_calls = recorded - std::min(recorded, entries_);
  name.remove_prefix(name.find(':') + 1);
  if (is_no_call(name)) return;

  TorchCall call{.name = std::string(name),
                 .inputs = counts_of_shapes(field(entry, "input_sizes")),
                 .outputs = counts_of_shapes(field(entry, "output_sizes"))};
  const json& types = field(entry, call.inputs.empty() ? "output_dtypes" : "input_dtypes");
  for (std::size_t index = 0; element(types, index).is_string(); ++index)
    call.types.emplace_back(text_in(types[index]));

  // The oldest dumps have only `pg_id`.
  const json& group = field(entry, "process_group");
  const std::uint32_t index =
      group.is_array()
          ? group_named(text_in(element(group, 0)), text_in(element(group, 1)))
          : group_named(std::to_string(whole_in(field(entry, "pg_id")).value_or(0)), "");
  const std::uint64_t size = members_implied_by(call);
  if (size > 0 && size <= kMostTracedRanks) rank_.groups[index].size = static_cast<int>(size);
  if (!add_torch_call(call, index, rank_, job_)) return;
  const std::optional<std::uint64_t> number = whole_in(field(entry, "collective_seq_id"));
  has_numbers_ = has_numbers_ && number;
  rank_.numbers.push_back(number.value_or(0));
  rank_.times.push_back(whole_in(field(entry, "time_created_ns")).value_or(0));
}

bool FlightRecorderReader::finish(const json& top) {
  const json& groups = field(top, "pg_config");
  // A rank that dumped nothing says no more than one without a file.
  if (entries_ == 0) return groups.is_object();
  if (!has_numbers_) rank_.numbers.clear();
  rank_.rank = rank_in_file_name(rank_.path);
  for (const auto& item : groups.items()) {
    const int members = members_in(field(item.value(), "ranks"), rank_, job_);
    if (members < 0 || item.key().empty()) continue;
    RankGroup& group = rank_.groups[group_named(item.key(), text_in(field(item.value(), "desc")))];
    group.members = members;
    group.size = static_cast<int>(job_.members(members).size());
    // The file has been renamed.
    if (std::ranges::count(job_.members(members), rank_.rank) == 0) rank_.rank = -1;
  }
  for (const RankGroup& group : rank_.groups)
    if (group.is_world) rank_.world = group.size;
  if (rank_.world > 0 && rank_.rank >= rank_.world) rank_.rank = -1;
  RankTrace& added = job_.add_rank(rank_.path);
  added = std::move(rank_);
  return true;
}

}  // namespace collbench::traces
