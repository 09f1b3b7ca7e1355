#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <algorithm>
#include <set>
#include "base/clock.h"
#include "verify/health/pair_layout.h"

namespace collbench {

/// A stretch of slow tests, by the time since the check began.
struct Episode {
  Duration from = {};
  Duration to = {};
};

/// What was slow again and again, or became slow and stayed so.
struct Flap {
  enum class Part : std::uint8_t { kUnit, kLink, kSwitch };

  Part part;
  UnitPair which;  ///< A link's units; otherwise its first is the unit or the switch.
  bool is_sure;    ///< Otherwise others were slow about as often, or it has only just begun.
  bool is_lasting;
  int count;                      ///< Of its episodes.
  std::vector<Episode> episodes;  ///< The first of them.
  std::array<int, 2> slow_tests;  ///< Of a unit, as the sender and as the receiver.
};

/// Watches one-way tests for as long as they come, in memory that depends only on how many
/// different pairs are tested.
class FlapDetector {
 public:
  struct Test {
    UnitPair pair;
    double forward_us;
    double back_us;
  };

  struct EpisodeRule {
    double slowness;   ///< A test is slow beyond this.
    int shortest_run;  ///< Of slow tests, in a unit's or a switch's episode.
  };

  /// `switches` is as in PairLayout.
  FlapDetector(std::vector<int> switches, double typical_us, EpisodeRule rule);

  /// Takes a round, and returns the pairs that stood out as slow. A round of neighbours keeps off
  /// the uplinks as far as is known.
  PairRound add(std::span<const Test> round, bool are_neighbours, Episode when);

  /// Takes a time that this link has had, and returns its best.
  double note_time(UnitPair way, double time_us);
  /// Over what this link usually takes, which the wiring may make more than the typical time.
  double slowness_of(UnitPair way, double time_us);

  std::vector<Flap> flaps() const;
  bool has_open_episode() const { return std::ranges::any_of(units_, &Track::is_counted); }
  /// The units that have had any episode.
  std::vector<int> units_with_episodes() const;
  double rounds() const { return rounds_; }
  /// The share of rounds in which the whole fleet was slow.
  double shared_share() const { return rounds_ == 0 ? 0 : shared_rounds_ / rounds_; }

  const std::vector<int>& switches() const { return switches_; }

 private:
  /// The tests of one part.
  struct Track {
    int run = 0;    ///< Slow tests in a row.
    int usual = 0;  ///< Tests since the last slow one that took their slow link's usual time.
    int first_partner = 0;
    int first_neighbour = -1;
    bool has_two_partners = false;
    bool is_own = false;  ///< The run shows that the fault is this part's.
    bool is_counted = false;
    Episode latest = {};
    int count = 0;
    Duration slow_time = {};
    std::vector<Episode> episodes = {};
    std::array<int, 2> slow_tests = {};

    void add_slow(int partner, Episode when);
    void count_episode();
    void add_fast() { run = 0, is_counted = false; }
  };

  bool is_slow(double slowness) const { return slowness > rule_.slowness; }
  void follow_units(std::span<const Test> round, const std::vector<std::array<bool, 2>>& slow,
                    Episode when);
  void follow_switches(std::span<const Test> round, const std::vector<std::array<bool, 2>>& slow,
                       Episode when);
  void find_flaps(Flap::Part part, std::vector<std::pair<UnitPair, const Track*>> tracks,
                  std::vector<Flap>& found) const;

  std::vector<int> switches_;
  double typical_us_;
  EpisodeRule rule_;
  Episode watched_ = {Duration::max(), {}};
  double rounds_ = 0;
  double shared_rounds_ = 0;
  std::map<UnitPair, double> best_us_;  ///< By sender and receiver.
  std::vector<Track> units_;
  std::map<UnitPair, Track> links_;
  std::set<UnitPair> neighbours_;
  std::map<int, Track> uplinks_;
};

}  // namespace collbench
