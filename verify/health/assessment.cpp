#include "verify/health/assessment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

/// Of a unit with its other partners, and of a pair, before wrong data is put down to the link.
constexpr int kTestsOfWrongLink = 3;

struct PartnerRecord {
  int partner;
  const TestRecord* record;
};

int slow_tests(const TestRecord& record, const SlowThreshold& threshold) {
  return static_cast<int>(
      std::ranges::count_if(record.times_us, [&](double time) { return threshold.is_slow(time); }));
}

class Assessor {
 public:
  Assessor(const PairRecords& records, int units, const SpeedCriteria& criteria)
      : records_(records), criteria_(criteria), partners_(units) {
    found_.units.assign(units, UnitStatus::kDoubtful);
    for (const auto& [pair, record] : records) {
      partners_[pair.first].push_back({pair.second, &record});
      partners_[pair.second].push_back({pair.first, &record});
    }
  }

  Assessment run() && {
    if (std::ranges::all_of(records_,
                            [](const auto& entry) { return entry.second.times_us.empty(); })) {
      for (const auto& [pair, record] : records_) found_.links[pair] = UnitStatus::kWrong;
      return std::move(found_);
    }
    blame_wrong_data();
    set_threshold();
    // The second pass leaves out pairs with the units that the first has blamed.
    for (int pass = 0; pass < 2; ++pass) judge_speeds();
    judge_links();
    find_fast_outlier();
    return std::move(found_);
  }

 private:
  int units() const { return static_cast<int>(partners_.size()); }
  bool is_bad(int unit) const { return found_.units[unit] > UnitStatus::kGood; }

  int right_tests(int unit, int but_with) const {
    int tests = 0;
    for (const auto& [partner, record] : partners_[unit])
      tests += partner == but_with ? 0 : static_cast<int>(record->times_us.size());
    return tests;
  }

  /// A fault may come and go, so right data clears nobody. A unit is blamed for wrong data with two
  /// partners that have given right data with others.
  void blame_wrong_data() {
    const auto witnesses = [&](int unit) {
      return is_bad(unit) ? 0
                          : std::ranges::count_if(partners_[unit], [&](const PartnerRecord& met) {
                              return met.record->wrong > 0 && !is_bad(met.partner) &&
                                     right_tests(met.partner, unit) > 0;
                            });
    };
    std::vector<std::pair<std::ptrdiff_t, int>> order(units());
    for (int unit = 0; unit < units(); ++unit) order[unit] = {-witnesses(unit), unit};
    std::sort(order.begin(), order.end());
    for (const auto& [count, unit] : order) {
      if (witnesses(unit) >= 2) found_.units[unit] = UnitStatus::kWrong;
    }
  }

  /// Pairs that were tested often must not outweigh the rest.
  std::vector<double> times_among(const std::vector<bool>& chosen) const {
    const std::size_t most = std::max<std::size_t>(2, 48 / records_.size());
    std::vector<double> times;
    for (const auto& [pair, record] : records_) {
      if (chosen[pair.first] && chosen[pair.second])
        std::copy_n(record.times_us.begin(), std::min(most, record.times_us.size()),
                    std::back_inserter(times));
    }
    return times;
  }

  /// One bad unit of four is in half of all pairs, so the faster majority of units sets a first
  /// threshold, and all that keep up with it set the last.
  void set_threshold() {
    std::vector<std::pair<double, int>> paces;
    for (int unit = 0; unit < units(); ++unit) {
      std::vector<double> logs;
      for (const auto& [partner, record] : partners_[unit]) {
        if (!record->times_us.empty()) logs.push_back(std::log(median_of(record->times_us)));
      }
      paces.emplace_back(logs.empty() ? HUGE_VAL
                                      : std::accumulate(logs.begin(), logs.end(), 0.0) /
                                            static_cast<double>(logs.size()),
                         unit);
    }
    std::sort(paces.begin(), paces.end());
    std::vector<bool> core(units());
    for (int place = 0; place <= units() / 2; ++place) core[paces[place].second] = true;
    if (times_among(core).empty()) core.assign(units(), true);
    const SlowThreshold first = slow_threshold_of(times_among(core), {criteria_.tolerance});
    std::vector<bool> chosen = core;
    for (int unit = 0; unit < units(); ++unit) {
      int balance = 0;
      for (const auto& [partner, record] : partners_[unit]) {
        if (core[partner] && !record->times_us.empty())
          balance += first.is_slow(median_of(record->times_us)) ? -1 : 1;
      }
      if (balance > 0) chosen[unit] = true;
    }
    found_.threshold = slow_threshold_of(times_among(chosen), criteria_);
  }

  void judge_speeds() {
    // Only a partner that has been in a fast pair can show that the fault is the other's.
    std::vector<bool> is_witness(units());
    for (const auto& [pair, record] : records_) {
      if (slow_tests(record, *found_.threshold) == std::ssize(record.times_us)) continue;
      for (const int unit : {pair.first, pair.second}) is_witness[unit] = !is_bad(unit);
    }
    for (int unit = 0; unit < units(); ++unit) {
      if (found_.units[unit] != UnitStatus::kWrong) found_.units[unit] = speed_of(unit, is_witness);
    }
  }

  UnitStatus speed_of(int unit, const std::vector<bool>& is_witness) const {
    int fast = 0;
    int slow = 0;
    int partners = 0;
    double fast_partners = 0;
    for (const auto& [partner, record] : partners_[unit]) {
      const auto tests = static_cast<int>(record->times_us.size());
      if (!is_witness[partner] || tests == 0) continue;
      const int own_slow = slow_tests(*record, *found_.threshold);
      slow += own_slow;
      fast += tests - own_slow;
      fast_partners += 1 - static_cast<double>(own_slow) / tests;
      ++partners;
    }
    if (slow >= kSlowTests && partners >= 2 && 5 * fast_partners <= partners)
      return UnitStatus::kSlow;
    const bool is_clear = (fast >= 2 && slow == 0) || (fast >= 3 && 3 * fast_partners >= partners);
    return is_clear ? UnitStatus::kGood : UnitStatus::kDoubtful;
  }

  void judge_links() {
    std::vector<int> unsure;
    for (const auto& [pair, record] : records_) {
      const auto [a, b] = pair;
      if (is_bad(a) || is_bad(b)) continue;
      const int slow = slow_tests(record, *found_.threshold);
      const int fast = static_cast<int>(record.times_us.size()) - slow;
      if (record.wrong > 0) {
        found_.links[pair] =
            record.tests() >= kTestsOfWrongLink ? UnitStatus::kWrong : UnitStatus::kDoubtful;
        if (right_tests(a, b) < kTestsOfWrongLink) unsure.push_back(a);
        if (right_tests(b, a) < kTestsOfWrongLink) unsure.push_back(b);
      } else if (found_.units[a] == UnitStatus::kGood && found_.units[b] == UnitStatus::kGood &&
                 slow > fast) {
        // A link that is fast in one test of five is noise, not a fault.
        if (slow >= kSlowTests && 5 * fast <= slow)
          found_.links[pair] = UnitStatus::kSlow;
        else if (record.tests() < 2 * kSlowTests)
          found_.links[pair] = UnitStatus::kDoubtful;
      }
    }
    for (const int unit : unsure) found_.units[unit] = UnitStatus::kDoubtful;
  }

  /// Where every unit has such a partner, as with bridged GPUs, that is only the wiring.
  void find_fast_outlier() {
    const SlowThreshold& threshold = *found_.threshold;
    const double bar = threshold.typical_us / std::max(2.0, 1 + threshold.margin);
    std::vector<bool> has_fast_partner(units());
    for (const auto& [pair, record] : records_) {
      if (record.times_us.size() < 2 || std::ranges::max(record.times_us) >= bar) continue;
      found_.fast_outlier = pair;
      has_fast_partner[pair.first] = has_fast_partner[pair.second] = true;
    }
    if (std::count(has_fast_partner.begin(), has_fast_partner.end(), true) == units())
      found_.fast_outlier.reset();
  }

  const PairRecords& records_;
  const SpeedCriteria& criteria_;
  std::vector<std::vector<PartnerRecord>> partners_;
  Assessment found_;
};

}  // namespace

bool Assessment::is_settled() const {
  return std::ranges::count(units, UnitStatus::kDoubtful) == 0 &&
         std::ranges::none_of(
             links, [](const auto& link) { return link.second == UnitStatus::kDoubtful; });
}

Assessment assess(const PairRecords& records, int units, const SpeedCriteria& criteria) {
  return Assessor(records, units, criteria).run();
}

}  // namespace collbench
