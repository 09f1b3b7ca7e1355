#include "verify/tune/confirmation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reports/compare/rank_tests.h"
#include "reports/compare/sequential_test.h"

namespace collbench {
namespace {

/// A size with less stays with the default, even within a rule that holds.
constexpr double kLeastConfirmedSpeedup = 1.03;
/// Where a size cannot stay with the default, it may lose this much for the others' gain.
constexpr double kWorstSpeedup = 0.95;

using TunedSizes = std::vector<Tuning::Size*>;

RuleScope scope_at(const Tuning::Size& size, const ScopeOf& scope) {
  return scope({key_of(size).collective, size.algorithm});
}

bool continues_rule(const Tuning::Size& before, const Tuning::Size& size, const ScopeOf& scope) {
  if (before.collective != size.collective || before.ranks != size.ranks ||
      before.algorithm != size.algorithm)
    return false;
  return scope_at(size, scope) >= RuleScope::kRanks || size.bytes <= kWidestSizeGap * before.bytes;
}

/// The sizes that stand or fall together.
std::vector<TunedSizes> claims_in(std::span<Tuning::Size> sizes, const ScopeOf& scope) {
  std::vector<TunedSizes> claims;
  for (Tuning::Size& size : sizes) {
    if (size.algorithm.empty()) continue;
    const Tuning::Size* const before = claims.empty() ? nullptr : claims.back().back();
    const RuleScope own = scope_at(size, scope);
    const bool joins =
        before != nullptr && (own == RuleScope::kEverySize ||
                              (own == RuleScope::kAll && before->collective == size.collective) ||
                              (before + 1 == &size && continues_rule(*before, size, scope)));
    (joins ? claims.back() : claims.emplace_back()).push_back(&size);
  }
  return claims;
}

/// Runs the gate's tests on the logarithm of the default's time over the tuned time.
class SpeedupTest {
 public:
  SpeedupTest(std::span<const LaunchPair> pairs, Risks risks)
      : pairs_(pairs), tests_(risks, true, std::nullopt) {}

  /// `log_time` takes a pair, and whether its tuned launch is meant.
  Shift of(const std::function<double(const LaunchPair&, bool)>& log_time) {
    CaseLaunches plain;
    CaseLaunches tuned;
    for (const LaunchPair& pair : pairs_) {
      plain.log_times.push_back(log_time(pair, false));
      tuned.log_times.push_back(log_time(pair, true));
      plain.launches.push_back(plain.launches.size());
    }
    tuned.launches = plain.launches;
    return tests_.run(tuned, plain);
  }

  /// Of their geometric mean.
  Shift of_sizes(const std::vector<SizeKey>& sizes) {
    return of([&](const LaunchPair& pair, bool is_tuned) {
      double sum = 0;
      for (const SizeKey& size : sizes)
        sum += std::log((is_tuned ? pair.tuned : pair.plain).at(size));
      return sum / static_cast<double>(sizes.size());
    });
  }

  /// Calls whose rule was taken out will run as they did without the file.
  Shift of_step(const std::set<SizeKey>& taken_out) {
    return of([&](const LaunchPair& pair, bool is_tuned) {
      double sum = 0;
      for (const auto& [size, time] : pair.plain)
        sum += is_tuned && !taken_out.contains(size) ? pair.tuned.at(size) : time;
      return std::log(sum);
    });
  }

  bool has_enough_pairs() const { return std::ssize(pairs_) >= tests_.launches_to_flag(); }

 private:
  std::span<const LaunchPair> pairs_;
  RankTests tests_;
};

std::string slower_text(const SizeKey& size, double speedup) {
  return fmt::format("with the file, fresh launches ran {} at {} at {:.2f}x the default's speed",
                     name_of(size.collective), size_text(size.bytes), speedup);
}

/// The variables that a file needs may slow sizes for which it has no rule, searched or not.
std::string side_effect_in(std::span<const LaunchPair> pairs, const Tuning& tuning,
                           SpeedupTest& test) {
  std::set<SizeKey> ruled;
  for (const Tuning::Size& size : tuning.sizes) {
    if (!size.algorithm.empty()) ruled.insert(key_of(size));
  }
  for (const auto& entry : pairs.front().plain) {
    const SizeKey& size = entry.first;
    const auto has_size = [&](const LaunchPair& pair) { return pair.plain.contains(size); };
    if (ruled.contains(size) || !std::ranges::all_of(pairs, has_size)) continue;
    const Shift shift = test.of_sizes({size});
    if (shift.high && std::exp(*shift.high) < kWorstSpeedup)
      return slower_text(size, std::exp(shift.estimate));
  }
  return "";
}

struct Objection {
  std::string text = {};  ///< Empty if the claim holds.
  bool allows_gain = false;
};

Objection objection_to(const TunedSizes& claim, RuleScope scope, SpeedupTest& test) {
  TunedSizes gains = claim;
  std::erase_if(gains,
                [](auto* size) { return size->time_us * kWinningMargin > size->default_us; });
  if (gains.empty()) gains = claim;
  std::vector<SizeKey> keys;
  double searched = 0;
  for (const Tuning::Size* size : gains) {
    keys.push_back(key_of(*size));
    searched += std::log(size->default_us / size->time_us) / static_cast<double>(gains.size());
  }
  const Shift shift = test.of_sizes(keys);
  const double speedup = std::exp(shift.estimate);
  if (speedup < kLeastConfirmedSpeedup || shift.low.value_or(0) <= 0) {
    // Noise alone leaves nearly every small gain open, so the estimate must bear the search out.
    const bool allows_gain = shift.estimate >= std::max(std::log(kWinningMargin), searched / 2);
    return {fmt::format(
                "fresh launches gave {:.2f}x{}", speedup,
                speedup >= kLeastConfirmedSpeedup ? ", but varied too much to show a gain" : ""),
            allows_gain};
  }
  const Tuning::Size& worst = *std::ranges::min(claim, {}, &Tuning::Size::speedup);
  if (scope == RuleScope::kSizes || worst.speedup >= kWorstSpeedup) return {};
  return {slower_text(key_of(worst), *worst.speedup)};
}

}  // namespace

SizeKey key_of(const Tuning::Size& size) {
  return {parse_value<Collective>(size.collective), size.ranks, size.bytes};
}

std::vector<Tuning::SizeRange> rules_for(std::span<const Tuning::Size> sizes,
                                         const ScopeOf& scope) {
  std::vector<Tuning::SizeRange> rules;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Tuning::Size& size = sizes[i];
    if (size.algorithm.empty()) continue;
    if (i == 0 || !continues_rule(sizes[i - 1], size, scope))
      rules.push_back({size.collective, size.ranks, size.bytes, size.bytes, size.algorithm});
    rules.back().last_bytes = size.bytes;
  }
  return rules;
}

Confirmation confirm_rules(Tuning& tuning, std::span<const LaunchPair> pairs, const ScopeOf& scope,
                           bool is_workload) {
  if (pairs.empty()) return Confirmation::kTooFewPairs;
  const std::vector<TunedSizes> claims = claims_in(tuning.sizes, scope);
  SpeedupTest test(pairs, {kRisk / static_cast<double>(claims.size()),
                           kRisk / static_cast<double>(pairs.front().plain.size())});
  SpeedupTest single_test(pairs, {kRisk, kRisk});
  if (!test.has_enough_pairs()) return Confirmation::kTooFewPairs;
  tuning.launch_pairs = static_cast<int>(pairs.size());
  for (Tuning::Size& size : tuning.sizes)
    size.speedup = std::exp(test.of_sizes({key_of(size)}).estimate);
  std::set<SizeKey> taken_out;
  const auto take_out = [&](const TunedSizes& sizes, const std::string& reason) {
    std::vector<Tuning::Size> lost;
    for (Tuning::Size* size : sizes) {
      lost.push_back(*size);
      *size = {size->collective, size->ranks, size->bytes, "", size->default_us, size->default_us};
      taken_out.insert(key_of(*size));
    }
    for (const auto& [collective, ranks, first, last, algorithm] : rules_for(lost, scope)) {
      tuning.rejected.push_back({collective, algorithm,
                                 fmt::format("at {}{} on {}, {}", size_text(first),
                                             first == last ? "" : " to " + size_text(last),
                                             counted(ranks, "rank"), reason)});
    }
  };
  const std::string side_effect = side_effect_in(pairs, tuning, test);
  bool allows_gain = false;
  for (TunedSizes claim : claims) {
    const RuleScope own = scope_at(*claim.front(), scope);
    const Objection objection =
        side_effect.empty() ? objection_to(claim, own, test) : Objection{side_effect};
    allows_gain |= objection.allows_gain;
    if (!objection.text.empty()) {
      take_out(claim, objection.text);
    } else if (own == RuleScope::kSizes) {
      std::erase_if(claim, [](auto* size) { return size->speedup >= kLeastConfirmedSpeedup; });
      take_out(claim, "fresh launches showed next to no gain");
    }
  }
  const Shift step = is_workload ? single_test.of_step(taken_out) : Shift{};
  if (step.high.value_or(0) < 0) {
    for (const TunedSizes& claim : claims_in(tuning.sizes, scope)) {
      take_out(claim, fmt::format("fresh launches ran a step at {:.2f}x the default's speed",
                                  std::exp(step.estimate)));
    }
  }
  tuning.rules = rules_for(tuning.sizes, scope);
  tuning.speedup = 1;
  if (tuning.rules.empty()) return allows_gain ? Confirmation::kUndecided : Confirmation::kDecided;
  for (const Tuning::Size& size : tuning.sizes) {
    if (!size.algorithm.empty()) tuning.speedup = std::max(tuning.speedup, size.speedup);
  }
  if (is_workload) {
    tuning.speedup =
        step.low.value_or(0) > 0 ? std::optional(std::exp(step.estimate)) : std::nullopt;
  }
  return Confirmation::kDecided;
}

}  // namespace collbench
