#include "reports/history/levels.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reports/history/segmentation.h"

namespace collbench {
namespace {

// For a whole history: that noise makes a change, and that a run of odd launches does.
constexpr double kNoiseRisk = 0.01;
constexpr double kOddRunsRisk = 0.05;

constexpr double kDegreesOfFreedom = 5;
constexpr std::size_t kShortestSlope = 10;

double middle_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

struct FittedSegment : LevelSegment {
  double cost = 0;  ///< Minus the log-likelihood, and the penalty for a slope.
};

/// Holds each candidate change to a likelihood-ratio test under Student's t, whose long tails let
/// no odd run count for much. The risk is shared among the cases, and the places for a change.
class ChangeTest {
 public:
  ChangeTest(std::span<const double> values, CaseNoise noise, std::size_t cases)
      : values_(values),
        count_(static_cast<double>(values.size())),
        // A short history may have understated its noise.
        spread_(kDegreesOfFreedom * std::pow(0.85 * noise.deviation * (1 + 5 / noise.runs), 2)),
        cases_(static_cast<double>(cases)) {
    for (std::size_t i = 1; i < values.size(); ++i)
      jumps_.push_back(std::abs(values[i] - values[i - 1]));
    std::sort(jumps_.begin(), jumps_.end());
  }

  FittedSegment fit(std::size_t begin, std::size_t end) const {
    const FittedSegment flat = fit_line(begin, end, false);
    if (flat.size() < kShortestSlope) return flat;
    FittedSegment sloped = fit_line(begin, end, true);
    // A slope pays a little less than a step would, as it has no date to choose.
    sloped.cost += std::log(cases_ * places_for(flat) * flat.size() / 5 / kNoiseRisk);
    return sloped.cost < flat.cost ? sloped : flat;
  }

  /// Above 0 if the change between two neighbours stands, in place of the one segment `both`.
  double evidence(const FittedSegment& a, const FittedSegment& b, const FittedSegment& both) const {
    const LevelSegment& shorter = a.size() < b.size() ? a : b;
    const double excess = both.cost - a.cost - b.cost -
                          std::log(cases_ * places_for(shorter) * shorter.size() / kNoiseRisk);
    if (excess <= 0 || (is_lasting(a, b) && is_lasting(b, a))) return excess;
    return -1 / excess;
  }

 private:
  /// Where else a segment could have been. One at either end of the history has no choice.
  double places_for(const LevelSegment& own) const {
    return own.begin == 0 || own.end == values_.size() ? 1 : count_;
  }

  /// Starts from medians, and reweights its way to the likeliest line.
  FittedSegment fit_line(std::size_t begin, std::size_t end, bool is_sloped) const {
    const std::span<const double> own = values_.subspan(begin, end - begin);
    const double reach = static_cast<double>(own.size() - 1) / 2;
    const auto place = [&](std::size_t i) { return static_cast<double>(i) - reach; };
    std::vector<double> work;
    const std::size_t lag = own.size() / 2;
    for (std::size_t i = lag; is_sloped && i < own.size(); ++i)
      work.push_back((own[i] - own[i - lag]) / static_cast<double>(lag));
    double slope = is_sloped ? middle_of(std::exchange(work, {})) : 0;
    for (std::size_t i = 0; i < own.size(); ++i) work.push_back(own[i] - slope * place(i));
    double level = middle_of(std::move(work));
    const auto away = [&](std::size_t i) { return own[i] - level - slope * place(i); };
    for (int round = 0; round < 4; ++round) {
      double weights = 0, pull = 0, leverage = 0, turn = 0;
      for (std::size_t i = 0; i < own.size(); ++i) {
        const double residual = away(i);
        const double weight = 1 / (spread_ + residual * residual);
        weights += weight;
        pull += weight * residual;
        leverage += weight * place(i) * place(i);
        turn += weight * place(i) * residual;
      }
      level += pull / weights;
      if (is_sloped) slope += turn / leverage;
    }
    FittedSegment fitted{{begin, end, level - slope * reach, level + slope * reach}};
    for (std::size_t i = 0; i < own.size(); ++i)
      fitted.cost += (kDegreesOfFreedom + 1) / 2 * std::log1p(away(i) * away(i) / spread_);
    return fitted;
  }

  /// Launches fall into modes, and a few in a row may fall into a rare one. So a level must hold
  /// for longer than chance would have it, given how often the case jumps that far.
  bool is_lasting(const LevelSegment& own, const LevelSegment& other) const {
    if (!own.is_flat()) return true;
    const double from = std::abs(other.first - own.first) > std::abs(other.last - own.first)
                            ? other.first
                            : other.last;
    const double shift = own.first - from;
    const auto has_moved = [&](double value) { return (value - from) / shift > 1.0 / 3; };
    const auto moved = static_cast<double>(
        std::ranges::count_if(values_.subspan(own.begin, own.size()), has_moved));
    if (moved < kLastingRuns) return false;
    const auto far = static_cast<double>(jumps_.end() -
                                         std::ranges::lower_bound(jumps_, std::abs(shift) * 2 / 3));
    // One jump is the change itself. More than a few odd runs would make are counted generously, as
    // odd runs in a row hide their jumps.
    const double rate = (far - 1 + std::sqrt(std::max(far - 7, 0.0))) / count_;
    if (rate <= 0) return true;
    // A mode that has the chance p is entered or left at the rate 2p(1 - p).
    const double chance = (1 - std::sqrt(std::max(1 - 2 * rate, 0.0))) / 2;
    // Chernoff's bound on the binomial tail.
    const double stayed = static_cast<double>(own.size()) - moved;
    const double share = moved / static_cast<double>(own.size());
    const double surprise = moved * std::log(share / chance) +
                            (stayed > 0 ? stayed * std::log((1 - share) / (1 - chance)) : 0);
    return share > chance && surprise > std::log(cases_ * places_for(own) / kOddRunsRisk);
  }

  std::span<const double> values_;
  double count_;
  double spread_;
  double cases_;
  std::vector<double> jumps_;  ///< Between neighbours, sorted.
};

/// Undoes each change that fails the test and is weaker than the changes beside it.
std::vector<FittedSegment> join_weakest(const std::vector<FittedSegment>& segments,
                                        const ChangeTest& test) {
  std::vector<FittedSegment> pairs;
  std::vector<double> evidence;
  for (std::size_t i = 0; i + 1 < segments.size(); ++i) {
    pairs.push_back(test.fit(segments[i].begin, segments[i + 1].end));
    evidence.push_back(test.evidence(segments[i], segments[i + 1], pairs.back()));
  }
  std::vector<FittedSegment> joined;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const bool joins = i < pairs.size() && evidence[i] <= 0 &&
                       (i == 0 || evidence[i] <= evidence[i - 1]) &&
                       (i + 1 == pairs.size() || evidence[i] <= evidence[i + 1]);
    joined.push_back(joins ? pairs[i++] : segments[i]);
  }
  return joined;
}

}  // namespace

double LevelSegment::at(std::size_t index) const {
  if (is_flat()) return first;
  return std::lerp(first, last,
                   static_cast<double>(index - begin) / static_cast<double>(size() - 1));
}

std::vector<LevelSegment> lasting_levels(std::span<const double> values, CaseNoise noise,
                                         std::size_t cases) {
  const ChangeTest test(values, noise, cases);
  std::vector<std::size_t> ends = candidate_changes(values, noise.deviation);
  ends.push_back(values.size());
  std::vector<FittedSegment> segments;
  segments.reserve(ends.size());
  for (const std::size_t end : ends)
    segments.push_back(test.fit(segments.empty() ? 0 : segments.back().end, end));
  for (std::size_t before = 0; segments.size() != before;) {
    before = segments.size();
    segments = join_weakest(segments, test);
  }
  return {segments.begin(), segments.end()};
}

std::vector<LevelChange> changes_over(std::span<const LevelSegment> levels, double tolerance) {
  std::vector<LevelChange> moves;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const LevelSegment& own = levels[i];
    if (i > 0) moves.push_back({own.begin, own.begin, levels[i - 1].last, own.first});
    if (!own.is_flat()) moves.push_back({own.begin + 1, own.end - 1, own.first, own.last});
  }
  const auto size_of_move = [](const LevelChange& move) { return std::abs(move.to - move.from); };
  std::vector<LevelChange> changes;
  std::size_t fresh = 0;  // The first move that is in no change yet.
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const LevelChange& move = moves[i];
    const bool is_step = move.first == move.last && size_of_move(move) > tolerance;
    LevelChange* const drift = !is_step && fresh == i && i > 0 ? &changes.back() : nullptr;
    if (drift != nullptr && drift->first != drift->last &&
        (drift->to > drift->from) == (move.to > move.from)) {
      *drift = {drift->first, move.last, drift->from, move.to};
      fresh = i + 1;
      continue;
    }
    LevelChange widest = move;
    for (std::size_t start = fresh; start < i && !is_step; ++start) {
      const LevelChange sum{moves[start].first, move.last, moves[start].from, move.to};
      if (size_of_move(sum) > size_of_move(widest)) widest = sum;
    }
    if (size_of_move(widest) <= tolerance) continue;
    changes.push_back(widest);
    fresh = i + 1;
  }
  return changes;
}

}  // namespace collbench
