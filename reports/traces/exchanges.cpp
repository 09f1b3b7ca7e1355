#include "reports/traces/exchanges.h"

#include <algorithm>
#include <numeric>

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

void ExchangeList::add(std::size_t place, std::span<const std::uint64_t> sent,
                       std::span<const std::uint64_t> received) {
  entries_.push_back({place, amounts_.size(), sent.size()});
  for (const auto side : {sent, received})
    amounts_.insert(amounts_.end(), side.begin(), side.end());
}

std::size_t ExchangeList::index_at(std::size_t place) const {
  return std::ranges::lower_bound(entries_, place, {}, &StoredExchange::place) - entries_.begin();
}

MemberAmounts ExchangeList::amounts(std::size_t index, int position) const {
  const StoredExchange& entry = entries_[index];
  const auto both = std::span(amounts_).subspan(entry.start, 2 * entry.length);
  return {position, both.first(entry.length), both.last(entry.length)};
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
  summary.is_nearly_even = members.size() == 1 && members.front().sent.size() == 1 &&
                           2 * summary.most - total <= summary.most / 8;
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
