#include "verify/tune/algorithm_search.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "transports/nccl/algorithms.h"
#include "verify/tune/confirmation.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr std::uint64_t kKiB = 1024;

/// A library whose algorithms a to d each have a curve.
struct SimulatedLibrary {
  /// An algorithm's time over the default's.
  std::function<double(const std::string&, std::uint64_t)> ratio = [](auto&, auto) { return 1.0; };
  std::function<bool(const AlgorithmSearch::Trial&)> is_wrong = [](auto&) { return false; };
  double noise = 0.03;
  double outliers = 0;  ///< The share of times that are doubled.
  double bias = 0;      ///< The spread of what holds for an algorithm throughout one launch.
  std::vector<std::uint64_t> sizes = {16 * kKiB, 256 * kKiB, 4096 * kKiB};
  RuleScope scope = RuleScope::kSizes;
  Duration budget = 60s;
  bool is_workload = false;
  Duration extension = 0s;
  std::string unaudited = "none";  ///< Every call of its audits is skipped.
  std::mt19937 random{1};

  std::vector<AlgorithmSearch::Trial> trials = {};
  double coverage = 0;
  Words why_not_searched = {};  ///< For each of `sizes`.
  Confirmation outcome = {};

  double factor(double spread) { return std::exp(spread * std::normal_distribution<>()(random)); }

  double time_us(const std::string& algorithm, std::uint64_t bytes) {
    return (2 + bytes / 1e3) * (algorithm.empty() ? 1 : ratio(algorithm, bytes)) * factor(noise) *
           (std::bernoulli_distribution(outliers)(random) ? 2 : 1);
  }

  ScopeOf scope_of() const {
    return [this](const Algorithm& /*algorithm*/) { return scope; };
  }

  Tuning search() {
    AlgorithmSearch::Request request{{{Collective::kAllReduce, {{"a", "b", "c", "d"}, scope}}},
                                     {},
                                     budget,
                                     is_workload,
                                     extension};
    for (const std::uint64_t bytes : sizes)
      request.sizes.push_back({Collective::kAllReduce, 4, bytes});
    AlgorithmSearch decisions(request);
    std::map<std::string, double> biases;
    trials.clear();
    for (Duration now = 0s; const auto trial = decisions.next(now); now += 50ms) {
      trials.push_back(*trial);
      const double own = biases.try_emplace(trial->algorithm, factor(bias)).first->second;
      decisions.add(*trial,
                    {is_wrong(*trial), own * time_us(trial->algorithm, trial->size.bytes),
                     trial->algorithm != unaudited},
                    50ms);
    }
    coverage = decisions.coverage();
    why_not_searched.clear();
    for (const SizeKey& size : request.sizes)
      why_not_searched.push_back(decisions.why_not_searched(size));
    Tuning tuning{.sizes = decisions.sizes()};
    tuning.rules = rules_for(tuning.sizes, scope_of());
    return tuning;
  }

  bool confirm(Tuning& tuning, int count = 10) {
    std::vector<LaunchPair> pairs(count);
    for (auto& [plain, tuned] : pairs) {
      const double plain_bias = factor(bias);
      const double tuned_bias = factor(bias);
      for (const std::uint64_t bytes : sizes) {
        const SizeKey size{Collective::kAllReduce, 4, bytes};
        plain[size] = plain_bias * time_us("", bytes);
        tuned[size] = tuned_bias * time_us("", bytes);
      }
      for (const Tuning::Size& size : tuning.sizes) {
        plain[key_of(size)] = plain_bias * time_us("", size.bytes);
        tuned[key_of(size)] = tuned_bias * time_us(size.algorithm, size.bytes);
      }
    }
    outcome = confirm_rules(tuning, pairs, scope_of(), is_workload);
    return outcome != Confirmation::kTooFewPairs;
  }

  auto trials_of(const std::string& algorithm, std::uint64_t bytes) const {
    return std::ranges::count_if(trials, [&](const auto& trial) {
      return trial.algorithm == algorithm && trial.size.bytes == bytes;
    });
  }
};

/// a wins up to 100K, and b from 1M.
double two_winners(const std::string& algorithm, std::uint64_t bytes) {
  if (algorithm == "a") return bytes <= 100 * kKiB ? 0.7 : 1.8;
  if (algorithm == "b") return bytes >= 1024 * kKiB ? 0.6 : 1.2;
  return algorithm == "c" ? 1 : 5;
}

auto is_rule(std::uint64_t first_kib, std::uint64_t last_kib, const char* algorithm) {
  return FieldsAre("all_reduce", 4, first_kib * kKiB, last_kib * kKiB, algorithm);
}

TEST(AlgorithmSearch, FindsWhereTheWinnerChangesAndDropsClearLosersEarly) {
  SimulatedLibrary library{two_winners};
  for (int search = 0; search < 10; ++search) {
    Tuning tuning = library.search();
    ASSERT_TRUE(library.confirm(tuning));
    EXPECT_THAT(tuning.rules, ElementsAre(is_rule(16, 96, "a"), is_rule(1024, 4096, "b")));
    EXPECT_NEAR(*tuning.speedup, 1 / 0.6, 0.08);
    EXPECT_EQ(library.trials_of("d", 16 * kKiB), 2);
    EXPECT_EQ(library.trials_of("d", 64 * kKiB), 0);
    EXPECT_EQ(library.coverage, 1);
  }
}

TEST(AlgorithmSearch, ClaimsAGainAmongEqualsInAtMostOneSearchOfTwenty) {
  constexpr int kSearches = 100;
  for (SimulatedLibrary library : {SimulatedLibrary{.noise = 0.25, .outliers = 0.2},
                                   SimulatedLibrary{.noise = 0.05, .bias = 0.15}}) {
    library.sizes = {16 * kKiB, 64 * kKiB};
    int won = 0;
    int claimed = 0;
    int undecided = 0;
    for (int search = 0; search < kSearches; ++search) {
      Tuning tuning = library.search();
      if (tuning.rules.empty()) continue;
      ++won;
      ASSERT_TRUE(library.confirm(tuning));
      claimed += tuning.speedup > 1 ? 1 : 0;
      undecided += library.outcome == Confirmation::kUndecided ? 1 : 0;
      EXPECT_EQ(tuning.rules.empty(), tuning.speedup == 1);
    }
    // Without fresh launches, this noise would fool it.
    EXPECT_GT(won, kSearches / 20);
    EXPECT_LE(claimed, kSearches / 20);
    // Most still end with the default as the best.
    EXPECT_LT(undecided, kSearches / 5);
  }
}

TEST(AlgorithmSearch, ASmallGainDoesNotReplaceTheDefault) {
  SimulatedLibrary library{.ratio = [](auto&, auto) { return 0.95; }, .noise = 0.002};
  EXPECT_THAT(library.search().rules, IsEmpty());
}

TEST(AlgorithmSearch, OneThatLostToAWrongAlgorithmComesBack) {
  SimulatedLibrary library{
      [](const std::string& name, auto) { return name == "a"   ? 0.1
                                                 : name == "b" ? 0.7
                                                               : 1; },
      [](const AlgorithmSearch::Trial& trial) { return trial.algorithm == "a" && trial.is_audit; }};
  EXPECT_THAT(library.search().rules, ElementsAre(is_rule(16, 4096, "b")));
}

TEST(AlgorithmSearch, AnAuditThatCheckedNothingIsNotPassed) {
  SimulatedLibrary library{.ratio = two_winners, .unaudited = "a"};
  EXPECT_THAT(library.search().rules, ElementsAre(is_rule(1024, 4096, "b")));
}

TEST(AlgorithmSearch, WithNoWinnerYetItTakesItsExtensionAndNoMoreThanItNeeds) {
  SimulatedLibrary library{.noise = 0.001, .budget = 500ms};
  EXPECT_THAT(library.search().sizes, IsEmpty());
  EXPECT_THAT(library.why_not_searched, testing::Each("the budget ended first"));
  library.extension = 60s;
  EXPECT_THAT(library.search().sizes, testing::SizeIs(3));
  EXPECT_THAT(library.why_not_searched, testing::Each(""));
  // Three rounds of five at each size.
  EXPECT_EQ(library.trials.size(), 45);
}

TEST(AlgorithmSearch, ASizeWithNothingToCompareHasNoWinner) {
  const SizeKey size{Collective::kAllReduce, 4, 8};
  AlgorithmSearch search({{{Collective::kAllReduce, {{"a"}}}}, {size}, 60s});
  while (const auto trial = search.next(0s))
    search.add(*trial, {false, trial->algorithm.empty() ? std::optional(1.0) : std::nullopt}, 1ms);
  EXPECT_THAT(search.sizes(), IsEmpty());
  EXPECT_EQ(search.why_not_searched(size), "no algorithm was left to compare with the default");
}

TEST(AlgorithmSearch, AuditsEveryWinnerEvenWhenTheBudgetHasEnded) {
  SimulatedLibrary library{.ratio = two_winners, .budget = 3s};
  const Tuning tuning = library.search();
  ASSERT_THAT(tuning.rules, testing::Not(IsEmpty()));
  for (const Tuning::Size& size : tuning.sizes) {
    EXPECT_EQ(size.algorithm.empty(), std::ranges::none_of(library.trials, [&](const auto& trial) {
                return trial.is_audit && trial.size == key_of(size) &&
                       trial.algorithm == size.algorithm;
              }));
  }
  // No rule spans sizes that it had no time to try.
  for (const Tuning::SizeRange& rule : tuning.rules)
    EXPECT_LE(rule.last_bytes, 2 * rule.first_bytes);
  library.budget = 500ms;
  EXPECT_THAT(library.search().rules, IsEmpty());
  EXPECT_LT(library.coverage, 1);
}

TEST(AlgorithmSearch, AddsNoRoundsElsewhereWhileASlowSizeHasTooFew) {
  AlgorithmSearch search({{{Collective::kAllReduce, {{"a"}}}},
                          {{Collective::kAllReduce, 4, 8}, {Collective::kAllReduce, 4, 1 << 30}},
                          60s});
  for (int trial = 0; trial < 12; ++trial) {
    const AlgorithmSearch::Trial next = search.next(0s).value();
    search.add(next, {.time_us = next.algorithm.empty() ? 2 : 1}, next.size.bytes == 8 ? 1ms : 5s);
  }
  EXPECT_EQ(search.coverage(), 1);
}

TEST(AlgorithmSearch, OneRuleForAllSizesMustLoseAtNone) {
  SimulatedLibrary library{.ratio = two_winners, .noise = 0.01, .scope = RuleScope::kAll};
  EXPECT_THAT(library.search().rules, IsEmpty());
  library.sizes = {1024 * kKiB, 8192 * kKiB};
  EXPECT_THAT(library.search().rules, ElementsAre(is_rule(1024, 8192, "b")));
}

TEST(AlgorithmSearch, ATableWithNoDefaultGetsTheBestAlgorithmAtEverySize) {
  SimulatedLibrary library{.ratio = two_winners, .noise = 0.01, .scope = RuleScope::kEverySize};
  Tuning tuning = library.search();
  ASSERT_TRUE(library.confirm(tuning));
  EXPECT_THAT(tuning.rules,
              ElementsAre(is_rule(16, 96, "a"), is_rule(128, 768, "c"), is_rule(1024, 4096, "b")));
  library.ratio = [](auto&, auto) { return 1.0; };
  EXPECT_THAT(library.search().rules, IsEmpty());
}

TEST(AlgorithmSearch, AWorkloadsBudgetGoesWhereItsTimeDoes) {
  SimulatedLibrary library{.ratio = two_winners, .is_workload = true};
  Tuning tuning = library.search();
  EXPECT_EQ(library.trials_of("a", 16 * kKiB), 0);
  EXPECT_THAT(library.why_not_searched[0], testing::HasSubstr("share of the step"));
  EXPECT_THAT(tuning.rules, ElementsAre(is_rule(4096, 4096, "b")));
  ASSERT_TRUE(library.confirm(tuning));
  EXPECT_NEAR(*tuning.speedup, (18.4 + 264 + 4196) / (18.4 + 264 + 0.6 * 4196), 0.06);
}

TEST(Confirmation, TakesOutWhatDoesNotHoldAndNeedsEnoughLaunches) {
  SimulatedLibrary library{.ratio = two_winners, .noise = 0.01};
  const Tuning found = library.search();
  Tuning tuning = found;
  EXPECT_FALSE(library.confirm(tuning, 3));
  EXPECT_FALSE(tuning.speedup);
  library.ratio = [](const std::string& name, std::uint64_t bytes) {
    return name == "b" || bytes == 96 * kKiB ? 1.1 : 0.7;
  };
  ASSERT_TRUE(library.confirm(tuning));
  EXPECT_THAT(tuning.rules, ElementsAre(is_rule(16, 64, "a")));
  EXPECT_THAT(tuning.rejected, testing::SizeIs(2));
}

/// One size won the search at 2x. Another, which was not searched, takes 100 us by default.
struct OneRule {
  Tuning tuning{.sizes = {{"all_reduce", 4, 8, "a", 2, 1}}};

  /// Each of `tuned` has one launch's times for the two sizes.
  Confirmation confirm(const std::vector<std::pair<double, double>>& tuned, bool is_workload) {
    const SizeKey small = key_of(tuning.sizes[0]);
    const SizeKey large{Collective::kAllReduce, 4, 64};
    std::vector<LaunchPair> pairs;
    pairs.reserve(tuned.size());
    for (const auto& [small_us, large_us] : tuned) {
      const double drift = 1 + static_cast<double>(pairs.size()) / 1e4;
      pairs.push_back(
          {{{small, 2 * drift}, {large, 100 * drift}}, {{small, small_us}, {large, large_us}}});
    }
    return confirm_rules(
        tuning, pairs, [](auto&) { return RuleScope::kSizes; }, is_workload);
  }
};

TEST(Confirmation, AFileThatSlowsOtherSizesOrTheStepIsNoGain) {
  for (const auto& [large_us, is_workload] : {std::pair(150.0, false), std::pair(103.0, true)}) {
    OneRule own;
    EXPECT_EQ(own.confirm({8, {1, large_us}}, is_workload), Confirmation::kDecided);
    EXPECT_THAT(own.tuning.rules, IsEmpty());
    EXPECT_THAT(own.tuning.rejected, testing::SizeIs(1));
  }
}

TEST(Confirmation, LaunchesThatCannotTellDoNotShowThatTheDefaultIsBest) {
  EXPECT_EQ(OneRule().confirm({{1, 100}, {9, 100}, {1.1, 100}, {0.9, 100}}, false),
            Confirmation::kUndecided);
  // However much they vary, these show no gain even in their estimate.
  EXPECT_EQ(OneRule().confirm({{1, 100}, {9, 100}, {8, 100}, {0.9, 100}}, false),
            Confirmation::kDecided);
  EXPECT_EQ(OneRule().confirm({{2.2, 100}, {1.8, 100}, {2.1, 100}, {1.9, 100}}, false),
            Confirmation::kDecided);
}

TEST(Confirmation, AStepHasNoSpeedupUnlessItIsShown) {
  OneRule own;
  EXPECT_EQ(own.confirm({{1, 97}, {1.1, 104}, {0.9, 106}, {1, 98}}, true), Confirmation::kDecided);
  EXPECT_THAT(own.tuning.rules, testing::SizeIs(1));
  EXPECT_FALSE(own.tuning.speedup);
}

TEST(NcclSettings, ThePluginsTableLeavesNoGapBetweenTheRulesOfOneCollective) {
  const SettingsFile file = nccl::settings_for({"/table",
                                                {{{Collective::kAllReduce, "tree:ll"}, 4, 8, 16},
                                                 {{Collective::kAllReduce, "nvls"}, 4, 64, 96},
                                                 {{Collective::kAllGather, "pat"}, 4, 512, 512}},
                                                false,
                                                {{nccl::kTunerOption, "/tuner.so"}}});
  EXPECT_THAT(file.text, testing::HasSubstr("allreduce,8,63,tree,ll,0,-1,4\n"
                                            "allreduce,64,96,nvls,simple,0,-1,4\n"
                                            "allgather,512,512,pat,"));
}

}  // namespace
}  // namespace collbench
