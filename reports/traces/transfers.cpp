#include "reports/traces/transfers.h"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>
#include <utility>

namespace collbench::traces {
namespace {

/// Bounds the steps of the search for all_to_alls, and their amounts, for each transfer. Past it
/// transfers stay permutes, which move the same data.
constexpr std::size_t kMostWorkForTransfer = 64;

/// One member's sends and receives. Those from `first` up to `end` are its part of the round.
struct TransferQueue {
  const MemberRecords* member = nullptr;
  std::vector<std::uint32_t> ends = {};  ///< Beside its transfers: each one's end of a route.
  std::vector<bool> is_in_exchange = {};
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t descent = 0;   ///< Where the peers, from `first` on, cease to ascend.
  bool keeps_order = false;  ///< They ascended all through an all_to_all.
};

/// The sending or the receiving end of the route from one member to another. The two stand side by
/// side, the sender's at the even index.
struct RouteEnd {
  int position = 0;
  const TransferQueue* queue = nullptr;  ///< None if the member has no trace.
  std::size_t latest = kNoCall;          ///< In the queue: the last that was put in a round.
  std::size_t records = 0;               ///< Without those that turn out to be in all_to_alls.
  std::size_t unmatched = 0;  ///< So many records ahead have none at the other end, as when torn.
  std::size_t matched = 0;    ///< The k-th of these belongs to the k-th at the other end.

  bool is_in_round() const {
    return queue != nullptr && latest >= queue->first && latest < queue->end;
  }
};

/// Goes through the transfers in rounds. A round is the most that the members can do next with each
/// route used once, and with both ends of each transfer in it.
class TransferMatcher {
 public:
  TransferMatcher(std::span<const MemberRecords> members, JobTrace& job,
                  const TransferReceivers& receivers)
      : job_(job), receivers_(receivers), group_(*members.front().group) {
    std::unordered_map<int, const TransferQueue*> by_position;
    for (const MemberRecords& member : members)
      by_position[member.group->position] = &queues_.emplace_back(TransferQueue{&member});
    std::unordered_map<std::uint64_t, std::uint32_t> routes;
    for (TransferQueue& queue : queues_) {
      queue.is_in_exchange.resize(queue.member->transfers.size());
      queue.ends.reserve(queue.member->transfers.size());
      for (std::size_t at = 0; at < queue.member->transfers.size(); ++at) {
        const RankCall& call = call_at(queue, at);
        const bool receives = call.transfer == RankCall::Transfer::kReceive;
        std::array pair = {queue.member->group->position, call.root};
        if (receives) std::swap(pair[0], pair[1]);
        const auto [route, is_new] = routes.try_emplace(
            static_cast<std::uint64_t>(pair[0]) * group_.size + pair[1], ends_.size());
        if (is_new)
          for (const int position : pair) ends_.push_back({position, by_position[position]});
        ++ends_[queue.ends.emplace_back(route->second + (receives ? 1 : 0))].records;
      }
      work_left_ += static_cast<std::int64_t>(kMostWorkForTransfer * queue.ends.size());
    }
    for (std::size_t end = 0; end < ends_.size(); ++end) {
      const RouteEnd& other = ends_[end ^ 1];
      ends_[end].unmatched = ends_[end].records - std::min(ends_[end].records, other.records);
      is_misplaced_ |= group_.is_guessed && other.queue != nullptr && other.records == 0;
    }
  }

  void find_exchanges() {
    if (is_misplaced_) return;
    const auto has_more = [](const TransferQueue& queue) { return queue.end < queue.ends.size(); };
    while (work_left_ > 0 && std::ranges::any_of(queues_, has_more)) {
      std::size_t shortest = kNoCall;
      for (TransferQueue& queue : queues_) {
        take_run(queue);
        if (queue.end > queue.first) shortest = std::min(shortest, queue.end - queue.first);
      }
      std::vector<TransferQueue*> least_busy;
      for (TransferQueue& queue : queues_)
        if (queue.end - queue.first == shortest) least_busy.push_back(&queue);
      if (const TransferQueue* leader = close_round(); leader == nullptr) {
        // As in a ring, where each member sends before it receives.
        for (TransferQueue* queue : least_busy) ++queue->end;
      } else if (is_exchange()) {
        tell_exchange(*leader);
      }
      for (const TransferQueue& queue : queues_)
        for (const std::uint32_t end : round_of(queue)) pass(end);
      for (TransferQueue& queue : queues_) queue.first = queue.end;
    }
  }

  /// Of the two ends of a route, the one that recorded more is counted.
  void tell_permutes() {
    for (std::size_t end = 0; end < ends_.size(); ++end)
      is_misplaced_ |= group_.is_guessed && ends_[end].records > 0 && is_to_self(end);
    const bool wraps = group_.size > 2 || std::ranges::all_of(queues_, only_swaps);
    for (const TransferQueue& queue : queues_) {
      std::array<std::uint64_t, 2> unplaced = {};
      for (std::size_t at = 0; at < queue.ends.size(); ++at) {
        if (queue.is_in_exchange[at]) continue;
        const std::uint32_t end = queue.ends[at];
        const RouteEnd& source = ends_[end & ~1U];
        const RouteEnd& target = ends_[end | 1];
        const int shift = target.position - source.position;
        if (is_misplaced_) {
          ++unplaced.at(end % 2);
        } else if ((source.records >= target.records) == (end % 2 == 0)) {
          receivers_.permute(*queue.member, queue.member->transfers[at], source.position,
                             wraps ? (shift + group_.size) % group_.size : shift);
        }
      }
      if (const std::uint64_t calls = std::ranges::max(unplaced); calls > 0)
        job_.ranks[queue.member->rank].skip("the trace does not tell which ranks the peers are",
                                            calls);
    }
  }

 private:
  const RankCall& call_at(const TransferQueue& queue, std::size_t at) const {
    return job_.call(job_.ranks[queue.member->rank].order[queue.member->transfers[at]]);
  }
  DataType type_at(const TransferQueue& queue, std::size_t at) const {
    return call_at(queue, at).tensors[0].dtype;
  }
  static std::span<const std::uint32_t> round_of(const TransferQueue& queue) {
    return std::span(queue.ends).subspan(queue.first, queue.end - queue.first);
  }
  int peer_of(std::uint32_t end) const { return ends_[end ^ 1].position; }
  bool is_to_self(std::uint32_t end) const { return peer_of(end) == ends_[end].position; }
  bool is_behind(std::uint32_t end) const { return ends_[end].matched < ends_[end ^ 1].matched; }
  bool reaches_all(const TransferQueue& queue) const {
    return std::ssize(round_of(queue)) >= 2 * (group_.size - 1);
  }

  void pass(std::uint32_t end) {
    if (ends_[end].unmatched > 0 && !ends_[end ^ 1].is_in_round() && !is_behind(end)) {
      --ends_[end].unmatched;
    } else {
      ++ends_[end].matched;
    }
  }

  /// No line marks where an all_to_all ends. But PyTorch, which leaves out empty blocks, goes
  /// through the peers in ascending order. Another order counts only if it reaches them all.
  void take_run(TransferQueue& queue) {
    for (; queue.first < queue.ends.size() && is_behind(queue.ends[queue.first]); ++queue.first)
      pass(queue.ends[queue.first]);
    const std::vector<std::uint32_t>& places = queue.member->transfers;
    queue.descent = kNoCall;
    std::size_t at = queue.first;
    for (; at < queue.ends.size(); ++at) {
      RouteEnd& end = ends_[queue.ends[at]];
      if (at > queue.first) {
        if (places[at] != places[at - 1] + 1 || type_at(queue, at) != type_at(queue, queue.first) ||
            (end.latest >= queue.first && end.latest < at) || is_behind(queue.ends[at]))
          break;
        if (peer_of(queue.ends[at]) < peer_of(queue.ends[at - 1]))
          queue.descent = std::min(queue.descent, at);
      }
      end.latest = at;
    }
    work_left_ -= static_cast<std::int64_t>(at - queue.first + 1);
    queue.end = at;
    if (queue.keeps_order || !reaches_all(queue)) queue.end = std::min(at, queue.descent);
  }

  /// Cuts each run at the first transfer whose other end is yet to come. Returns the first member
  /// that still has a part, if any.
  const TransferQueue* close_round() {
    for (bool has_cut = true; std::exchange(has_cut, false);) {
      for (TransferQueue& queue : queues_) {
        const std::span<const std::uint32_t> run = round_of(queue);
        const auto waiting = std::ranges::find_if(run, [&](std::uint32_t end) {
          return ends_[end].unmatched == 0 && !ends_[end ^ 1].is_in_round();
        });
        has_cut |= waiting != run.end();
        queue.end -= run.end() - waiting;
        work_left_ -= std::ssize(run) + 1;
      }
    }
    const TransferQueue* leader = nullptr;
    for (TransferQueue& queue : queues_) {
      if (queue.end == queue.first) continue;
      if (leader == nullptr) leader = &queue;
      if (type_at(queue, queue.first) != type_at(*leader, leader->first)) queue.end = queue.first;
    }
    return leader;
  }

  /// Only an all_to_all has a member send to itself too, or all members reach all. One member that
  /// reaches all may be the root of a gather, or the middle of a pipeline.
  bool is_exchange() const {
    std::size_t transfers = 0;
    std::size_t to_self = 0;
    bool all_reach_all = queues_.size() > 1 && group_.size > 2;
    bool has_many_peers = false;
    for (const TransferQueue& queue : queues_) {
      std::array<std::size_t, 2> by_direction = {};
      for (const std::uint32_t end : round_of(queue)) {
        ++by_direction.at(end % 2);
        if (is_to_self(end)) ++to_self;
      }
      transfers += round_of(queue).size();
      all_reach_all &= reaches_all(queue);
      has_many_peers |= round_of(queue).size() > 4 && std::ranges::min(by_direction) > 1;
    }
    if (transfers == to_self || queues_.size() * group_.size > kMostWorkForTransfer * transfers)
      return false;
    // Where positions are guessed, what looks like the member itself may be its neighbour.
    const bool has_self =
        to_self > 0 && (!group_.is_guessed || has_exchange_ || has_many_peers || group_.size == 2);
    return has_self || all_reach_all || (has_exchange_ && has_many_peers);
  }

  void tell_exchange(const TransferQueue& leader) {
    has_exchange_ = true;
    const std::size_t size = group_.size;
    std::vector<std::uint64_t> cells(2 * size * queues_.size());
    const auto side_of = [&](const TransferQueue* queue, std::size_t direction) {
      const std::size_t member = queue->member - queues_.front().member;
      return std::span(cells).subspan((2 * member + direction) * size, size);
    };
    std::vector<MemberAmounts> amounts;
    for (TransferQueue& queue : queues_) {
      amounts.push_back({queue.member->group->position, side_of(&queue, 0), side_of(&queue, 1)});
      queue.keeps_order |= queue.end <= queue.descent && round_of(queue).size() > 2;
      for (std::size_t at = queue.first; at < queue.end; ++at) {
        queue.is_in_exchange[at] = true;
        --ends_[queue.ends[at]].records;
        const std::uint64_t count = call_at(queue, at).tensors[0].count;
        // The other end may have lost its record.
        for (const std::uint32_t end : {queue.ends[at], queue.ends[at] ^ 1})
          if (ends_[end].queue != nullptr) side_of(ends_[end].queue, end % 2)[peer_of(end)] = count;
      }
    }
    receivers_.exchange(*leader.member, leader.member->transfers[leader.first], amounts);
  }

  /// Two members that always send and receive together make one call of it, unlike a pipeline.
  static bool only_swaps(const TransferQueue& queue) {
    const std::vector<std::uint32_t>& places = queue.member->transfers;
    for (std::size_t at = 0; at < places.size(); ++at) {
      if (queue.is_in_exchange[at]) continue;
      if (++at == places.size() || places[at] != places[at - 1] + 1 ||
          queue.ends[at] % 2 == queue.ends[at - 1] % 2)
        return false;
    }
    return true;
  }

  JobTrace& job_;
  const TransferReceivers& receivers_;
  const RankGroup& group_;
  std::deque<TransferQueue> queues_;
  std::vector<RouteEnd> ends_;
  std::int64_t work_left_ = 0;
  bool has_exchange_ = false;
  /// A wrong guess at the members makes a rank its own peer, or the peer of one that never answers.
  bool is_misplaced_ = false;
};

}  // namespace

void match_transfers(std::span<const MemberRecords> members, JobTrace& job,
                     const TransferReceivers& receivers) {
  TransferMatcher matcher(members, job, receivers);
  matcher.find_exchanges();
  matcher.tell_permutes();
}

}  // namespace collbench::traces
