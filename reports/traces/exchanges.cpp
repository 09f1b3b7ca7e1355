#include "reports/traces/exchanges.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/hash.h"
#include "base/quantities.h"

namespace collbench::traces {
namespace {

using Amounts = std::vector<std::uint64_t>;

/// Stops at the largest size, so that sums over all members do not wrap.
std::uint64_t sum_of(std::span<const std::uint64_t> amounts) {
  std::uint64_t sum = 0;
  for (const std::uint64_t amount : amounts) sum = std::min(sum + amount, kLargestSize / 2);
  return sum;
}

/// Sends and receives that follow each other in one group, with no peer twice in one direction.
class TransferRun {
 public:
  /// Takes the longest that starts at `first`, and returns where it ends.
  std::size_t take(const RankTrace& rank, std::size_t first, const JobTrace& job) {
    for (const std::size_t slot : slots_) is_taken_[slot] = false;
    slots_.clear();
    const RankCall& model = job.call(rank.order[first]);
    const std::size_t size = rank.groups[model.group].size;
    is_taken_.resize(std::max(is_taken_.size(), 2 * size));
    for (std::size_t at = first; at < rank.order.size(); ++at) {
      const RankCall& call = job.call(rank.order[at]);
      const std::size_t slot = call.root + (call.transfer == RankCall::Transfer::kSend ? 0 : size);
      if (call.transfer == RankCall::Transfer::kNo || call.group != model.group ||
          call.tensors[0].dtype != model.tensors[0].dtype ||
          std::cmp_greater_equal(call.root, size) || is_taken_[slot])
        break;
      is_taken_[slot] = true;
      slots_.push_back(slot);
    }
    return first + slots_.size();
  }

  /// Each one's place among the amounts sent and then received.
  const std::vector<std::size_t>& slots() const { return slots_; }

  /// PyTorch leaves out empty blocks, so some peers may be missing. But only an all_to_all sends to
  /// itself as well as to others, and a shift or a pipeline has at most two neighbours.
  bool is_exchange(const RankGroup& group, bool had_exchange) const {
    const std::size_t others = 2 * (static_cast<std::size_t>(group.size) - 1);
    if (is_taken_[group.position] && is_taken_[group.size + group.position])
      return slots_.size() > 2;
    return (group.size > 2 && slots_.size() >= others) || (had_exchange && slots_.size() > 4);
  }

 private:
  std::vector<bool> is_taken_;
  std::vector<std::size_t> slots_;
};

/// Shares out what is missing from `total` among the members that are not known.
void fill_unknown(Amounts& amounts, const std::vector<bool>& is_known, std::uint64_t total) {
  std::uint64_t left = total - std::accumulate(amounts.begin(), amounts.end(), std::uint64_t{0});
  std::uint64_t unknown = std::ranges::count(is_known, false);
  for (std::size_t member = 0; member < amounts.size(); ++member)
    if (!is_known[member]) left -= amounts[member] = left / unknown--;
}

Amounts matrix_of_totals(std::span<const MemberAmounts> members, std::size_t size) {
  Amounts sent(size);
  Amounts room(size);
  std::vector<bool> is_known(size);
  std::uint64_t all_sent = 0;
  std::uint64_t all_received = 0;
  for (const MemberAmounts& member : members) {
    all_sent += sent[member.position] = sum_of(member.sent);
    all_received += room[member.position] = sum_of(member.received);
    is_known[member.position] = true;
  }
  const std::uint64_t known = std::max(all_sent, all_received);
  const std::uint64_t total = known + known / members.size() * (size - members.size());
  fill_unknown(sent, is_known, total);
  fill_unknown(room, is_known, total);

  // Each row is shared out by the room that is left in each column, so both sums come out exact.
  __extension__ using Product = unsigned __int128;
  Amounts matrix(size * size);
  for (std::size_t row = 0; row < size; ++row) {
    std::uint64_t room_ahead = std::accumulate(room.begin(), room.end(), std::uint64_t{0});
    std::uint64_t left = std::min(sent[row], room_ahead);
    for (std::size_t column = 0; column < size && left > 0; ++column) {
      const auto cell = static_cast<std::uint64_t>(Product{left} * room[column] / room_ahead);
      room_ahead -= room[column];
      room[column] -= cell;
      left -= cell;
      matrix[row * size + column] = cell;
    }
  }
  return matrix;
}

}  // namespace

void fold_exchanges(RankTrace& rank, JobTrace& job) {
  std::vector<Amounts> recorded;
  for (RankGroup& group : rank.groups) recorded.push_back(std::exchange(group.exchanges, {}));
  std::vector<std::span<const std::uint64_t>> ahead(recorded.begin(), recorded.end());
  std::vector<bool> had_exchange(rank.groups.size());
  TransferRun run;
  for (std::size_t first = 0, end = 0; first < rank.order.size();
       first = std::max(end, first + 1)) {
    const RankCall& call = job.call(rank.order[first]);
    RankGroup& group = rank.groups[call.group];
    Amounts& amounts = group.exchanges;
    if (call.collective == Collective::kAllToAllV) {
      std::span<const std::uint64_t>& rest = ahead[call.group];
      const std::size_t length = MemberAmounts::first_of(rest, 0).length();
      amounts.insert(amounts.end(), rest.begin(), rest.begin() + length);
      rest = rest.subspan(length);
    }
    if (call.transfer == RankCall::Transfer::kNo) continue;
    end = run.take(rank, first, job);
    if (!run.is_exchange(group, had_exchange[call.group])) continue;
    had_exchange[call.group] = true;
    amounts.push_back(group.size);
    const std::size_t base = amounts.size();
    amounts.resize(base + 2 * static_cast<std::size_t>(group.size));
    // A few lines must not be able to ask for any amount of memory.
    if (std::cmp_greater(group.size, 32 * run.slots().size())) job.spend_on_members(group.size);
    for (std::size_t at = first; at < end; ++at)
      amounts[base + run.slots()[at - first]] =
          job.call(std::exchange(rank.order[at], kNoCall)).tensors[0].count;
    rank.order[first] = job.index_of({.collective = Collective::kAllToAllV,
                                      .group = call.group,
                                      .tensors = {{call.tensors[0].dtype, 0}}});
  }
}

ExchangeSummary summarise_exchange(std::span<const MemberAmounts> members, int size) {
  ExchangeSummary summary;
  const std::uint64_t model = sum_of(members.front().sent);
  std::uint64_t total = 0;
  for (const MemberAmounts& member : members) {
    summary.digest = derive(summary.digest, member.position);
    for (const std::span<const std::uint64_t> side : {member.sent, member.received}) {
      for (const std::uint64_t amount : side) {
        summary.digest = derive(summary.digest, amount);
        summary.is_even &= amount * side.size() == model;
      }
      summary.most = std::max(summary.most, sum_of(side));
      total += sum_of(side);
    }
  }
  summary.is_even &= model % size == 0;
  summary.mean = (total + 2 * members.size() - 1) / (2 * members.size());
  return summary;
}

Amounts exchange_matrix(std::span<const MemberAmounts> members, int group_size) {
  const std::size_t size = group_size;
  std::vector<MemberAmounts> with_splits;
  for (const MemberAmounts& member : members)
    if (member.sent.size() == size) with_splits.push_back(member);
  if (with_splits.empty()) return matrix_of_totals(members, size);

  Amounts usual_row(size);
  for (const MemberAmounts& member : with_splits)
    for (std::size_t column = 0; column < size; ++column) usual_row[column] += member.sent[column];
  for (std::uint64_t& cell : usual_row) cell /= with_splits.size();
  Amounts matrix;
  for (std::size_t row = 0; row < size; ++row)
    matrix.insert(matrix.end(), usual_row.begin(), usual_row.end());
  for (const MemberAmounts& member : with_splits)
    for (std::size_t row = 0; row < size; ++row)
      matrix[row * size + member.position] = member.received[row];
  for (const MemberAmounts& member : members) {
    const auto row = matrix.begin() + member.position * size;
    if (member.sent.size() == size) {
      std::ranges::copy(member.sent, row);
    } else if (sum_of(member.sent) % size == 0) {
      std::fill_n(row, size, sum_of(member.sent) / size);
    }
  }
  return matrix;
}

}  // namespace collbench::traces
