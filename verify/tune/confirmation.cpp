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
  Shift of_sizes(const TunedSizes& sizes) {
    return of([&](const LaunchPair& pair, bool is_tuned) {
      double sum = 0;
      for (const Tuning::Size* size : sizes)
        sum += std::log((is_tuned ? pair.tuned : pair.plain).at(key_of(*size)));
      return sum / static_cast<double>(sizes.size());
    });
  }

  bool has_enough_pairs() const { return std::ssize(pairs_) >= tests_.launches_to_flag(); }

 private:
  std::span<const LaunchPair> pairs_;
  RankTests tests_;
};

std::string slower_text(const Tuning::Size& size) {
  return fmt::format("with the file, fresh launches ran {} at {} at {:.2f}x the default's speed",
                     size.collective, size_text(size.bytes), *size.speedup);
}

/// Empty if the claim holds.
std::string objection_to(const TunedSizes& claim, RuleScope scope, SpeedupTest& test) {
  TunedSizes gains = claim;
  std::erase_if(gains,
                [](auto* size) { return size->time_us * kWinningMargin > size->default_us; });
  const Shift shift = test.of_sizes(gains.empty() ? claim : gains);
  const double speedup = std::exp(shift.estimate);
  if (speedup < kLeastConfirmedSpeedup) return fmt::format("fresh launches gave {:.2f}x", speedup);
  if (shift.low.value_or(0) <= 0)
    return fmt::format("fresh launches gave {:.2f}x, but varied too much to show it", speedup);
  const Tuning::Size& worst = *std::ranges::min(claim, {}, &Tuning::Size::speedup);
  return scope != RuleScope::kSizes && worst.speedup < kWorstSpeedup ? slower_text(worst) : "";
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

bool confirm_rules(Tuning& tuning, std::span<const LaunchPair> pairs, const ScopeOf& scope,
                   bool is_workload) {
  const std::vector<TunedSizes> claims = claims_in(tuning.sizes, scope);
  SpeedupTest test(pairs, {kRisk / static_cast<double>(claims.size()),
                           kRisk / static_cast<double>(tuning.sizes.size())});
  if (!test.has_enough_pairs()) return false;
  tuning.launch_pairs = static_cast<int>(pairs.size());
  // The variables that a file needs may slow sizes for which it has no rule.
  std::string side_effect;
  for (Tuning::Size& size : tuning.sizes) {
    const Shift shift = test.of_sizes({&size});
    size.speedup = std::exp(shift.estimate);
    if (size.algorithm.empty() && shift.high && std::exp(*shift.high) < kWorstSpeedup)
      side_effect = slower_text(size);
  }
  std::set<SizeKey> taken_out;
  for (const TunedSizes& claim : claims) {
    const RuleScope own = scope_at(*claim.front(), scope);
    const std::string objection =
        side_effect.empty() ? objection_to(claim, own, test) : side_effect;
    std::vector<Tuning::Size> lost;
    for (Tuning::Size* size : claim) {
      if (objection.empty() &&
          (own != RuleScope::kSizes || size->speedup >= kLeastConfirmedSpeedup))
        continue;
      lost.push_back(*size);
      *size = {size->collective, size->ranks, size->bytes, "", size->default_us, size->default_us};
      taken_out.insert(key_of(*size));
    }
    for (const auto& [collective, ranks, first, last, algorithm] : rules_for(lost, scope)) {
      tuning.rejected.push_back(
          {collective, algorithm,
           fmt::format("at {}{} on {}, {}", size_text(first),
                       first == last ? "" : " to " + size_text(last), counted(ranks, "rank"),
                       objection.empty() ? "fresh launches showed next to no gain" : objection)});
    }
  }
  tuning.rules = rules_for(tuning.sizes, scope);
  tuning.speedup = 1;
  for (const Tuning::Size& size : tuning.sizes) {
    if (!size.algorithm.empty()) tuning.speedup = std::max(tuning.speedup, size.speedup);
  }
  if (!is_workload || tuning.rules.empty()) return true;
  // Calls whose rule was taken out will run as they did without the file.
  const auto step_time = [&](const LaunchPair& pair, bool is_tuned) {
    double sum = 0;
    for (const auto& [size, time] : pair.plain)
      sum += is_tuned && !taken_out.contains(size) ? pair.tuned.at(size) : time;
    return std::log(sum);
  };
  tuning.speedup = std::exp(test.of(step_time).estimate);
  return true;
}

}  // namespace collbench
