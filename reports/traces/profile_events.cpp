#include "reports/traces/profile_events.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "base/text.h"

namespace collbench::traces {
namespace {

using nlohmann::json;
using EventLayer = ProfileEvent::Layer;

constexpr std::size_t kMostProfileEvents = 10'000'000;
constexpr std::size_t kMostProfileSteps = 1'000'000;

std::optional<EventLayer> layer_named(std::string_view name) {
  if (name.starts_with("c10d::")) return EventLayer::kOperator;
  if (name == "record_param_comms") return EventLayer::kRecord;
  if (name.starts_with("gloo:")) return EventLayer::kGloo;
  if (name.starts_with("nccl:") && !name.starts_with("nccl::")) return EventLayer::kNccl;
  if (name.substr(0, 16).find("ccl") != std::string_view::npos) return EventLayer::kKernel;
  return std::nullopt;
}

double time_in(const json& value) {
  return value.is_number() ? value.get<double>() : static_cast<double>(whole_in(value).value_or(0));
}

/// The call of a `c10d::` event, whose arguments are the operator's own.
TorchCall operator_in(std::string_view name, const json& args) {
  TorchCall call{.name = std::string(name)};
  const std::optional<Collective> collective = torch_collective(name);
  if (!collective) return call;
  const auto tensors_at = [&](std::size_t index) {
    const std::string_view type = text_in(element(field(args, "Input type"), index));
    const json& shapes = element(field(args, "Input Dims"), index);
    if (type == "TensorList") return counts_of_shapes(shapes);
    if (type.empty() || type == "GenericList") return Counts();
    call.types = {std::string(type)};
    return counts_of_shapes(json::array({shapes}));
  };
  const Traits& traits = traits_of(*collective);
  call.inputs = tensors_at(traits.blocked() ? 1 : 0);
  if (traits.blocked()) call.outputs = tensors_at(0);

  const json& values = field(args, "Concrete Inputs");
  if (collective == Collective::kBroadcast || name == "send" || name == "recv_") {
    call.root = whole_in(element(values, 2));
  } else if (traits.rooted != Rooted::kNo) {
    call.root = whole_in(element(values, 3));
  } else if (collective == Collective::kAllToAllV) {
    const std::optional<Counts> sent = wholes_in(element(values, 4));
    call.input_splits = sent.value_or(Counts());
    call.output_splits = wholes_in(element(values, 3)).value_or(Counts());
    call.knows_splits = sent.has_value();
  }
  return call;
}

/// The call of an `nccl:` or `gloo:` event, which lists the input tensors.
TorchCall backend_call_in(std::string_view name, const json& args) {
  TorchCall call{.name = std::string(name), .inputs = counts_of_shapes(field(args, "Input Dims"))};
  const json& types = field(args, "Input type");
  for (std::size_t index = 0; !text_in(element(types, index)).empty(); ++index)
    call.types.emplace_back(text_in(types[index]));
  return call;
}

/// The members of a record's group whose list is cut or missing, if they are evenly spaced.
std::vector<int> strided_members(const json& args, int size) {
  const std::string_view list = text_in(field(args, "Process Group Ranks"));
  if (list == "[]") return {};
  Counts first;
  for (const std::string_view item : split(list.substr(list.empty() ? 0 : 1), ',')) {
    if (!digits_in(item)) break;
    first.push_back(digits_in(item).value_or(0));
  }
  // Some versions give every group the start and stride of one of them, so the list goes first.
  const std::uint64_t start =
      !first.empty() ? first[0]
                     : whole_in(field(args, "Global rank start")).value_or(kMostTracedRanks);
  const std::uint64_t stride = first.size() > 1
                                   ? first[1] - first[0]
                                   : whole_in(field(args, "Global rank stride")).value_or(0);
  if (stride == 0 || std::max(start, stride) >= kMostTracedRanks ||
      start + stride * (size - 1) >= kMostTracedRanks)
    return {};
  std::vector<int> members(size);
  for (std::size_t position = 0; position < members.size(); ++position) {
    members[position] = static_cast<int>(start + position * stride);
    if (position < first.size() && std::cmp_not_equal(first[position], members[position]))
      return {};
  }
  return members;
}

std::uint64_t digest_of(const EventDetails& details) {
  const TorchCall& call = details.call;
  std::uint64_t digest = derive(derive(details.group.name, call.name), call.root.value_or(~0ULL));
  for (const int number : {details.group.size, details.group.members, call.knows_splits ? 1 : 0})
    digest = derive(digest, number);
  for (const Counts* counts :
       {&call.inputs, &call.outputs, &call.input_splits, &call.output_splits}) {
    digest = derive(digest, counts->size());
    for (const std::uint64_t count : *counts) digest = derive(digest, count);
  }
  for (const std::string& type : call.types) digest = derive(digest, type);
  return digest;
}

}  // namespace

bool ProfileEvents::wants(std::string_view key, const json& so_far) const {
  if (key == "name" || (key == "ph" && !has_timed_events)) return true;
  if (key != "cat" && key != "ts" && key != "dur" && key != "tid" && key != "args") return false;
  const std::string_view name = text_in(field(so_far, "name"));
  return name.empty() || layer_named(name) || name.starts_with("ProfilerStep#");
}

EventDetails ProfileEvents::record_in(const json& args) {
  EventDetails record{.call = {.name = std::string(text_in(field(args, "Collective name")))}};
  TorchCall& call = record.call;
  const std::string_view type = text_in(field(args, "dtype"));
  if (!type.empty() && whole_in(field(args, "In msg nelems"))) call.types = {std::string(type)};
  call.root = whole_in(field(args, "Rank"));
  const std::optional<Counts> sent = wholes_in(field(args, "In split size"));
  call.input_splits = sent.value_or(Counts());
  call.output_splits = wholes_in(field(args, "Out split size")).value_or(Counts());
  call.knows_splits = sent.has_value();

  RankGroup& group = record.group;
  const json& name = field(args, "Process Group Name");
  const std::optional<std::uint64_t> number = whole_in(name);
  group.name = derive(0, number ? std::to_string(*number) : std::string(text_in(name)));
  group.has_own_name = number || !text_in(name).empty();
  group.size = checked_ranks(whole_in(field(args, "Group size")).value_or(0), rank.path);
  const json& ranks = field(args, "Process Group Ranks");
  if (ranks.is_array()) {
    group.members = members_in(ranks, rank, job_);
    return record;
  }
  // The list is the same in thousands of records.
  const auto [known, is_new] =
      members_by_digest_.try_emplace(derive(derive(group.name, group.size), text_in(ranks)));
  if (is_new) known->second = members_in(ranks, rank, job_);
  if (is_new && known->second < 0) {
    std::vector<int> members = strided_members(args, group.size);
    if (!members.empty()) known->second = job_.index_of_members(std::move(members));
  }
  group.members = known->second;
  return record;
}

void ProfileEvents::take(const json& event) {
  const std::string_view name = text_in(field(event, "name"));
  has_timed_events |= event.contains("ph");
  if (text_in(field(event, "cat")) == "gpu_user_annotation") return;
  const double start = time_in(field(event, "ts"));
  if (name.starts_with("ProfilerStep#")) {
    const std::pair step(start, time_in(field(event, "dur")));
    auto& earliest = steps.try_emplace(std::string(name.substr(0, 40)), step).first->second;
    earliest = std::min(earliest, step);
    if (steps.size() > kMostProfileSteps)
      throw UsageError("{} is over the limit of {} steps", rank.path, kMostProfileSteps);
  }
  const std::optional<EventLayer> layer = layer_named(name);
  if (!layer) return;

  const json& args = field(event, "args");
  EventDetails found;
  if (layer == EventLayer::kOperator) {
    found.call = operator_in(name.substr(6), args);
  } else if (layer == EventLayer::kNccl || layer == EventLayer::kGloo) {
    found.call = backend_call_in(name.substr(5), args);
  } else {
    if (text_in(field(args, "Collective name")).empty()) return;
    const std::optional<std::uint64_t> launch = whole_in(field(args, "External id"));
    const bool is_copy = layer == EventLayer::kKernel &&
                         (has_records_ || (launch > 0U && !launches_.insert(*launch).second));
    if (is_copy) return;
    found = record_in(args);
  }
  if (is_no_call(found.call.name)) return;
  has_records_ |= layer == EventLayer::kRecord;

  const auto [known, is_new] = details_by_digest_.try_emplace(digest_of(found), details.size());
  if (is_new) details.push_back(std::move(found));
  if (details.size() > kMostDistinctRecords || events.size() == kMostProfileEvents) {
    throw UsageError(
        "{} is over the limit of {} events about collectives, or {} different ones. Record fewer "
        "steps",
        rank.path, kMostProfileEvents, kMostDistinctRecords);
  }
  const json& thread = field(event, "tid");
  events.push_back(
      {start, start + time_in(field(event, "dur")),
       whole_in(field(args, "In msg nelems")).value_or(0),
       whole_in(field(args, "Out msg nelems")).value_or(0), known->second,
       static_cast<std::uint16_t>(derive(whole_in(thread).value_or(0), text_in(thread))), *layer});
}

}  // namespace collbench::traces
