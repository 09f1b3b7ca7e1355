#include "reports/traces/nccl_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/errors.h"
#include "base/hash.h"
#include "reports/traces/document.h"

namespace collbench::traces {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kInfo = "NCCL INFO ";
constexpr std::string_view kCallMark = ": opCount ";
/// A file in which NCCL has said nothing by then is not its log.
constexpr std::uint64_t kMostBytesBeforeNccl = 256 << 20;

constexpr std::array kNcclTypes = {
    DataType::kInt8,    DataType::kUInt8,    DataType::kInt32,      DataType::kUInt32,
    DataType::kInt64,   DataType::kUInt64,   DataType::kFloat16,    DataType::kFloat32,
    DataType::kFloat64, DataType::kBFloat16, DataType::kFloat8E4M3, DataType::kFloat8E5M2};
constexpr std::array kNcclOps = {Op::kSum, Op::kProd, Op::kMax, Op::kMin, Op::kAvg};
constexpr auto kNcclCalls = std::to_array<std::pair<std::string_view, Collective>>({
    {"AllReduce", Collective::kAllReduce},
    {"Send", Collective::kPermute},
    {"Recv", Collective::kPermute},
    {"AllGather", Collective::kAllGather},
    {"ReduceScatter", Collective::kReduceScatter},
    {"Broadcast", Collective::kBroadcast},
    {"Reduce", Collective::kReduce},
    {"AlltoAll", Collective::kAllToAll},
    {"AllToAll", Collective::kAllToAll},
    {"AllToAllPivot", Collective::kAllToAll},
    {"Gather", Collective::kGather},
    {"Scatter", Collective::kScatter},
});

std::string_view take_word(std::string_view& text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != ' ') ++end;
  const std::string_view word = text.substr(0, end);
  while (end < text.size() && text[end] == ' ') ++end;
  text.remove_prefix(end);
  return word;
}

std::optional<std::uint64_t> pointer_in(std::string_view word) {
  if (word == "(nil)") return 0;
  return digits_in(word.starts_with("0x") ? word.substr(2) : word, 16);
}

std::string_view take_word_after(std::string_view key, std::string_view& text) {
  while (!text.empty())
    if (take_word(text) == key) break;
  return take_word(text);
}

std::string_view word_after(std::string_view key, std::string_view text) {
  return take_word_after(key, text);
}

/// Takes the digits, and the mark before them, from the end of the text.
std::uint64_t take_last_number(std::string_view& text, char mark) {
  std::size_t first = text.size();
  while (first > 0 && text[first - 1] >= '0' && text[first - 1] <= '9') --first;
  if (first == 0 || text[first - 1] != mark) return 0;
  const std::string_view digits = text.substr(first);
  text = text.substr(0, first - 1);
  return digits_in(digits).value_or(0);
}

bool may_be_one_host(std::string_view one, std::string_view other) {
  return !one.empty() && !other.empty() && (one.ends_with(other) || other.ends_with(one));
}

struct CallFields {
  std::uint64_t send = 0, receive = 0, count = 0, type = 0, op = 0, root = 0, comm = 0, size = 0;
};

/// None if the line is torn. RCCL has further fields, which are passed over.
std::optional<CallFields> call_fields_in(std::string_view text) {
  CallFields fields;
  const std::array<std::pair<std::string_view, std::uint64_t*>, 7> keys = {{
      {"sendbuff", &fields.send},
      {"recvbuff", &fields.receive},
      {"count", &fields.count},
      {"datatype", &fields.type},
      {"op", &fields.op},
      {"root", &fields.root},
      {"comm", &fields.comm},
  }};
  for (const auto& [key, place] : keys) {
    const std::string_view word = take_word_after(key, text);
    const bool is_pointer =
        place == &fields.send || place == &fields.receive || place == &fields.comm;
    const std::optional<std::uint64_t> value = is_pointer ? pointer_in(word) : digits_in(word);
    if (!value) return std::nullopt;
    *place = *value;
  }
  constexpr std::string_view kSize = "[nranks=";
  const std::size_t end = text.find(']');
  if (!text.starts_with(kSize) || end == kNowhere) return std::nullopt;
  fields.size = digits_in(text.substr(kSize.size(), end - kSize.size())).value_or(0);
  return fields.size > 0 ? std::optional(fields) : std::nullopt;
}

/// The smaller buffer is then the larger, or a block of it.
bool is_in_place(const CallFields& fields, Collective collective, std::uint64_t block_bytes) {
  const Traits& traits = traits_of(collective);
  if (collective == Collective::kPermute) return false;
  if (traits.input == traits.output) return fields.send == fields.receive;
  const std::uint64_t offset = traits.input == Extent::kOneBlock ? fields.send - fields.receive
                                                                 : fields.receive - fields.send;
  return block_bytes > 0 && offset % block_bytes == 0 && offset / block_bytes < fields.size;
}

}  // namespace

bool NcclLogReader::read(TraceFile& file) {
  path_ = file.path();
  addresses_.clear();
  ranks_by_process_.clear();
  torn_heads_ = torn_tails_ = 0;
  bool is_log = false;
  std::uint64_t bytes = 0;
  for (std::span<char> block = file.block(); !block.empty(); block = file.block()) {
    std::string_view text(block.data(), block.size());
    is_log = is_log || text.find(kInfo) != kNowhere;
    bytes += text.size();
    if (!is_log && (bytes > kMostBytesBeforeNccl || text.find('\0') != kNowhere)) break;
    while (is_log && !text.empty()) {
      const std::size_t end = std::min(text.find('\n'), text.size() - 1);
      read_line(text.substr(0, end + 1));
      text.remove_prefix(end + 1);
    }
  }
  // A torn line may leave either of its ends, or both.
  job_.torn_lines += std::max(torn_heads_, torn_tails_);
  return is_log;
}

NcclLogReader::Origin NcclLogReader::origin_before(std::string_view text) {
  Origin origin;
  if (!text.ends_with("] ")) return origin;
  text.remove_suffix(2);
  origin.device = take_last_number(text, '[');
  if (text.ends_with(' ')) text.remove_suffix(1);
  take_last_number(text, ':');
  origin.pid = take_last_number(text, ':');
  // The colour of a launcher's prefix may end right before the host.
  if (const std::size_t colour = text.rfind("\x1b[0m"); colour != kNowhere)
    text.remove_prefix(colour + 4);
  std::size_t first = text.size();
  const auto is_of_host = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  while (first > 0 && is_of_host(text[first - 1])) --first;
  origin.host = text.substr(first);
  return origin;
}

void NcclLogReader::read_line(std::string_view line) {
  std::size_t at = line.find(kInfo);
  if (line.substr(0, at).find("[nranks=") != kNowhere) ++torn_tails_;
  while (at != kNowhere) {
    const Origin origin = origin_before(line.substr(0, at));
    line.remove_prefix(at + kInfo.size());
    at = line.find(kInfo);
    const std::string_view message = line.substr(0, at);
    if (const std::size_t mark = message.find(kCallMark); mark != kNowhere) {
      ++call_lines_;
      if (!read_call(origin, message.substr(0, mark), message.substr(mark + kCallMark.size())))
        ++torn_heads_;
    } else if (message.find("- Init ") != kNowhere) {
      read_init(origin, message);
    } else if (message.starts_with("ncclComm") && message.find(" comm 0x") != kNowhere &&
               message.find("- ") == kNowhere) {
      ++torn_heads_;
    }
  }
}

bool NcclLogReader::read_call(const Origin& origin, std::string_view name, std::string_view text) {
  const std::optional<CallFields> fields = call_fields_in(text);
  if (!fields || name.find(' ') != kNowhere) return false;
  const int size = checked_ranks(fields->size, path_);
  const Address* address = find_address(origin, fields->comm);
  if (address == nullptr || ranks_[address->rank].trace.groups[address->group].size != size)
    address = &add_address(origin, fields->comm,
                           {.name = derive(0, size), .size = size, .is_guessed = true});
  RankTrace& rank = ranks_[address->rank].trace;

  if (name.starts_with("mscclFunc")) name.remove_prefix(9);
  const auto known = std::ranges::find_if(kNcclCalls, [&](auto& row) { return row.first == name; });
  if (known == kNcclCalls.end()) {
    rank.skip("collbench has no collective " + quoted_name(name));
    return true;
  }
  if (fields->type >= kNcclTypes.size()) {
    rank.skip(fmt::format("collbench has no type for NCCL's datatype {}", fields->type));
    return true;
  }
  const Traits& traits = traits_of(known->second);
  const DataType dtype = kNcclTypes.at(fields->type);
  RankCall call{.collective = known->second,
                .group = address->group,
                .tensors = {{dtype, fields->count}},
                .is_share = traits.blocked(),
                .in_place = is_in_place(*fields, known->second, fields->count * size_of(dtype))};
  if (call.collective == Collective::kPermute)
    call.transfer = name == "Send" ? RankCall::Transfer::kSend : RankCall::Transfer::kReceive;
  if (traits.rooted != Rooted::kNo || call.collective == Collective::kPermute)
    call.root = static_cast<int>(std::min(fields->root, kMostTracedRanks));
  call.premultiplies = traits.reduces && fields->op >= kNcclOps.size();
  if (traits.reduces && !call.premultiplies) call.op = kNcclOps.at(fields->op);
  job_.add_call(rank, std::move(call));
  return true;
}

void NcclLogReader::read_init(Origin origin, std::string_view fields) {
  const std::optional<std::uint64_t> pointer = pointer_in(word_after("comm", fields));
  const std::optional<std::uint64_t> position = digits_in(word_after("rank", fields));
  const std::optional<std::uint64_t> size = digits_in(word_after("nranks", fields));
  if (!pointer || !position || !size || *position >= *size) return;
  origin.device = digits_in(word_after("cudaDev", fields)).value_or(origin.device);
  origin.bus = word_after("busId", fields);
  RankGroup group{.name = derive(0, *size),
                  .size = checked_ranks(*size, path_),
                  .position = static_cast<int>(*position)};

  const bool is_complete = fields.find("- Init COMPLETE") != kNowhere;
  Address* const started = find_address(origin, *pointer);
  if (started != nullptr && !started->is_complete && is_complete &&
      ranks_[started->rank].trace.groups[started->group].position == group.position) {
    started->is_complete = true;
    return;
  }
  const std::string_view id = word_after("commId", fields);
  const std::optional<std::uint64_t> parent_pointer = pointer_in(word_after("parent", fields));
  if (const Address* parent = parent_pointer ? find_address(origin, *parent_pointer) : nullptr) {
    // Many versions give a split no id of its own.
    const RankGroup& whole = ranks_[parent->rank].trace.groups[parent->group];
    group.has_own_name = whole.has_own_name;
    group.name = derive(group.name, whole.name);
    for (const std::string_view key : {"splitCount", "childCount", "color"})
      group.name = derive(derive(group.name, key), word_after(key, fields));
  } else if (!id.empty()) {
    group.has_own_name = true;
    group.name = derive(group.name, id);
    if (ranks_[rank_at(origin)]
            .position_by_id.try_emplace(group.name, group.position)
            .first->second != group.position) {
      throw UsageError(
          "{} mixes processes that have the same host name, process id and GPU. Give each "
          "its own file, with NCCL_DEBUG_FILE",
          path_);
    }
  }
  add_address(origin, *pointer, std::move(group)).is_complete = is_complete;
}

NcclLogReader::Address* NcclLogReader::find_address(const Origin& origin, std::uint64_t pointer) {
  const auto found = addresses_.find(derive(origin.pid, pointer));
  if (found == addresses_.end()) return nullptr;
  // A process with several GPUs may log a call with the device of another.
  const auto likeness = [&](const Address& address) {
    const LoggedRank& rank = ranks_[address.rank];
    if (origin.host != rank.host && !may_be_one_host(origin.host, rank.host)) return 0;
    return (origin.host == rank.host ? 3 : 1) + (origin.device == rank.device ? 1 : 0);
  };
  Address& nearest = *std::ranges::max_element(found->second, {}, likeness);
  return likeness(nearest) > 0 ? &nearest : nullptr;
}

NcclLogReader::Address& NcclLogReader::add_address(const Origin& origin, std::uint64_t pointer,
                                                   RankGroup group) {
  const std::size_t index = rank_at(origin);
  LoggedRank& rank = ranks_[index];
  // Communicators that share a name pair up in the order in which they were made.
  group.name = derive(group.name, rank.uses_of_name[group.name]++);
  std::vector<Address>& addresses = addresses_[derive(origin.pid, pointer)];
  std::erase_if(addresses, [&](const Address& old) { return old.rank == index; });
  return addresses.emplace_back(Address{index, rank.trace.add_group(std::move(group))});
}

std::size_t NcclLogReader::rank_at(const Origin& origin) {
  std::vector<std::size_t>& alike = ranks_by_process_[derive(origin.pid, origin.device)];
  for (const bool is_exact : {true, false}) {
    for (const std::size_t index : alike) {
      LoggedRank& rank = ranks_[index];
      if (!origin.bus.empty() && !rank.bus.empty() && origin.bus != rank.bus) continue;
      if (is_exact ? rank.host != origin.host : !may_be_one_host(rank.host, origin.host)) continue;
      if (origin.host.size() < rank.host.size()) rank.host = origin.host;
      return index;
    }
  }
  checked_ranks(ranks_.size() + 1, path_);
  ranks_.push_back({{.path = path_},
                    std::string(origin.host),
                    std::string(origin.bus),
                    origin.device,
                    origin.pid});
  return alike.emplace_back(ranks_.size() - 1);
}

}  // namespace collbench::traces
