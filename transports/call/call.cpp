#include "transports/call/call.h"

#include <algorithm>
#include <cmath>

namespace collbench {
namespace {

/// The block that is `index` places after `first`, around the group, in a buffer that starts with
/// block `first`.
Block rotated(const Call& call, int first, int index) {
  first %= call.members;
  const int number = (first + index) % call.members;
  const Block block = call.block(number);
  const std::size_t wrap = number < first ? call.total() : 0;
  return {block.offset + wrap - call.block(first).offset, block.count};
}

// Ragged lengths go round the group, so that every member sends and receives the same total. Out of
// place the longest goes to the next member. In place MPI needs both directions to be equal.
Block outgoing(const Call& call, int owner, int peer) {
  return rotated(call, call.in_place ? owner : call.members - 1 - owner, peer);
}

Block incoming(const Call& call, int owner, int peer) {
  if (call.in_place) return rotated(call, owner, peer);
  const Block mirrored = rotated(call, owner, call.members - 1 - peer);
  return {call.total() - mirrored.end(), mirrored.count};
}

}  // namespace

std::size_t Call::total() const {
  if (matrix) return matrix->largest_buffer();
  if (traits().ragged) return ragged_starts.back();
  return traits().blocked() ? count * members : count;
}

Block Call::block(int member) const {
  if (ragged_starts.empty()) return {count * member, count};
  return {ragged_starts[member], ragged_starts[member + 1] - ragged_starts[member]};
}

Block Call::sent(int from, int to) const {
  if (matrix) return {matrix->sent_offset(from, to), matrix->count(from, to)};
  return (reversed ? incoming : outgoing)(*this, from, to);
}

Block Call::received(int from, int to) const {
  if (matrix) return {matrix->received_offset(from, to), matrix->count(from, to)};
  return (reversed ? outgoing : incoming)(*this, to, from);
}

std::optional<int> Call::source_of(int member) const {
  const auto pair = std::ranges::find(pairs, member, &Pair::target);
  return pair == pairs.end() ? std::nullopt : std::optional(pair->source);
}

std::optional<int> Call::target_of(int member) const {
  const auto pair = std::ranges::find(pairs, member, &Pair::source);
  return pair == pairs.end() ? std::nullopt : std::optional(pair->target);
}

std::vector<std::size_t> skewed_starts(std::size_t longest, int members, double skew) {
  std::vector<std::size_t> starts = {0, longest};
  for (int member = 1; member < members; ++member) {
    const double share = 1 - skew * member / (members - 1);
    starts.push_back(starts.back() + std::llround(static_cast<double>(longest) * share));
  }
  return starts;
}

std::size_t longest_skewed_block(std::size_t total, int members, double skew) {
  std::size_t fits = total / members;
  for (std::size_t too_long = 2 * fits + 4; too_long - fits > 1;) {
    const std::size_t middle = fits + (too_long - fits) / 2;
    (skewed_starts(middle, members, skew).back() <= total ? fits : too_long) = middle;
  }
  return fits;
}

}  // namespace collbench
