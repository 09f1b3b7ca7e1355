#include "verify/health/assessment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reports/records/statistics.h"

namespace collbench {
namespace {

/// Of a unit with its other partners, and of a pair, before wrong data is put down to the link.
constexpr int kTestsOfWrongLink = 3;

struct Meeting {
  int partner;
  const Record* record;
};

int slow_tests(const Record& record, const Yardstick& yardstick) {
  return static_cast<int>(
      std::ranges::count_if(record.times_us, [&](double time) { return yardstick.is_slow(time); }));
}

class Assessor {
 public:
  Assessor(const Ledger& ledger, int units, const Rules& rules)
      : ledger_(ledger), rules_(rules), meetings_(units) {
    found_.units.assign(units, Standing::kDoubtful);
    for (const auto& [couple, record] : ledger) {
      meetings_[couple.first].push_back({couple.second, &record});
      meetings_[couple.second].push_back({couple.first, &record});
    }
  }

  Assessment run() && {
    if (std::ranges::all_of(ledger_,
                            [](const auto& entry) { return entry.second.times_us.empty(); })) {
      for (const auto& [couple, record] : ledger_) found_.links[couple] = Standing::kWrong;
      return std::move(found_);
    }
    blame_wrong_data();
    set_yardstick();
    // The second pass leaves out meetings with the units that the first has blamed.
    for (int pass = 0; pass < 2; ++pass) judge_speeds();
    judge_links();
    find_outrunner();
    return std::move(found_);
  }

 private:
  int units() const { return static_cast<int>(meetings_.size()); }
  bool is_bad(int unit) const { return found_.units[unit] > Standing::kGood; }

  int right_tests(int unit, int but_with) const {
    int tests = 0;
    for (const auto& [partner, record] : meetings_[unit])
      tests += partner == but_with ? 0 : static_cast<int>(record->times_us.size());
    return tests;
  }

  /// A fault may come and go, so right data clears nobody. A unit is blamed for wrong data with two
  /// partners that have given right data with others.
  void blame_wrong_data() {
    const auto witnesses = [&](int unit) {
      return is_bad(unit) ? 0 : std::ranges::count_if(meetings_[unit], [&](const Meeting& meeting) {
        return meeting.record->wrong > 0 && !is_bad(meeting.partner) &&
               right_tests(meeting.partner, unit) > 0;
      });
    };
    std::vector<std::pair<std::ptrdiff_t, int>> order(units());
    for (int unit = 0; unit < units(); ++unit) order[unit] = {-witnesses(unit), unit};
    std::sort(order.begin(), order.end());
    for (const auto& [count, unit] : order) {
      if (witnesses(unit) >= 2) found_.units[unit] = Standing::kWrong;
    }
  }

  /// Pairs that were tested often must not outweigh the rest.
  std::vector<double> times_among(const std::vector<bool>& chosen) const {
    const std::size_t most = std::max<std::size_t>(2, 48 / ledger_.size());
    std::vector<double> times;
    for (const auto& [couple, record] : ledger_) {
      if (chosen[couple.first] && chosen[couple.second])
        std::copy_n(record.times_us.begin(), std::min(most, record.times_us.size()),
                    std::back_inserter(times));
    }
    return times;
  }

  /// One bad unit of four is in half of all pairs, so the faster majority of units sets a first
  /// yardstick, and all that keep up with it set the last.
  void set_yardstick() {
    std::vector<std::pair<double, int>> paces;
    for (int unit = 0; unit < units(); ++unit) {
      std::vector<double> logs;
      for (const auto& [partner, record] : meetings_[unit]) {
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
    const Yardstick first = yardstick_of(times_among(core), {rules_.tolerance});
    std::vector<bool> chosen = core;
    for (int unit = 0; unit < units(); ++unit) {
      int balance = 0;
      for (const auto& [partner, record] : meetings_[unit]) {
        if (core[partner] && !record->times_us.empty())
          balance += first.is_slow(median_of(record->times_us)) ? -1 : 1;
      }
      if (balance > 0) chosen[unit] = true;
    }
    found_.yardstick = yardstick_of(times_among(chosen), rules_);
  }

  void judge_speeds() {
    // Only a partner that has been in a fast pair can show that the fault is the other's.
    std::vector<bool> is_witness(units());
    for (const auto& [couple, record] : ledger_) {
      if (slow_tests(record, *found_.yardstick) == std::ssize(record.times_us)) continue;
      for (const int unit : {couple.first, couple.second}) is_witness[unit] = !is_bad(unit);
    }
    for (int unit = 0; unit < units(); ++unit) {
      if (found_.units[unit] != Standing::kWrong) found_.units[unit] = speed_of(unit, is_witness);
    }
  }

  Standing speed_of(int unit, const std::vector<bool>& is_witness) const {
    int fast = 0;
    int slow = 0;
    int partners = 0;
    double fast_partners = 0;
    for (const auto& [partner, record] : meetings_[unit]) {
      const auto tests = static_cast<int>(record->times_us.size());
      if (!is_witness[partner] || tests == 0) continue;
      const int own_slow = slow_tests(*record, *found_.yardstick);
      slow += own_slow;
      fast += tests - own_slow;
      fast_partners += 1 - static_cast<double>(own_slow) / tests;
      ++partners;
    }
    if (slow >= kSlowTests && partners >= 2 && 5 * fast_partners <= partners)
      return Standing::kSlow;
    const bool is_clear = (fast >= 2 && slow == 0) || (fast >= 3 && 3 * fast_partners >= partners);
    return is_clear ? Standing::kGood : Standing::kDoubtful;
  }

  void judge_links() {
    std::vector<int> unsure;
    for (const auto& [couple, record] : ledger_) {
      const auto [a, b] = couple;
      if (is_bad(a) || is_bad(b)) continue;
      const int slow = slow_tests(record, *found_.yardstick);
      const int fast = static_cast<int>(record.times_us.size()) - slow;
      if (record.wrong > 0) {
        found_.links[couple] =
            record.tests() >= kTestsOfWrongLink ? Standing::kWrong : Standing::kDoubtful;
        if (right_tests(a, b) < kTestsOfWrongLink) unsure.push_back(a);
        if (right_tests(b, a) < kTestsOfWrongLink) unsure.push_back(b);
      } else if (found_.units[a] == Standing::kGood && found_.units[b] == Standing::kGood &&
                 slow > fast) {
        // A link that is fast in one test of five is noise, not a fault.
        if (slow >= kSlowTests && 5 * fast <= slow)
          found_.links[couple] = Standing::kSlow;
        else if (record.tests() < 2 * kSlowTests)
          found_.links[couple] = Standing::kDoubtful;
      }
    }
    for (const int unit : unsure) found_.units[unit] = Standing::kDoubtful;
  }

  /// Where every unit has such a partner, as with bridged GPUs, that is only the wiring.
  void find_outrunner() {
    const Yardstick& yardstick = *found_.yardstick;
    const double bar = yardstick.typical_us / std::max(2.0, 1 + yardstick.margin);
    std::vector<bool> has_fast_partner(units());
    for (const auto& [couple, record] : ledger_) {
      if (record.times_us.size() < 2 || std::ranges::max(record.times_us) >= bar) continue;
      found_.outrunner = couple;
      has_fast_partner[couple.first] = has_fast_partner[couple.second] = true;
    }
    if (std::count(has_fast_partner.begin(), has_fast_partner.end(), true) == units())
      found_.outrunner.reset();
  }

  const Ledger& ledger_;
  const Rules& rules_;
  std::vector<std::vector<Meeting>> meetings_;
  Assessment found_;
};

}  // namespace

bool Assessment::is_settled() const {
  return std::ranges::count(units, Standing::kDoubtful) == 0 &&
         std::ranges::none_of(links,
                              [](const auto& link) { return link.second == Standing::kDoubtful; });
}

Assessment assess(const Ledger& ledger, int units, const Rules& rules) {
  return Assessor(ledger, units, rules).run();
}

}  // namespace collbench
