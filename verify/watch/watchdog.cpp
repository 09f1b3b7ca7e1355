#include "verify/watch/watchdog.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "kernels/base/text.h"
#include "kernels/host/machine.h"
#include "transports/control/control.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 100ms;
constexpr auto kIdleSaveDelay = 800ms;
/// How much longer other processes wait, so that the first can write the report before a launcher
/// reacts to their exit by killing it.
constexpr auto kHeadStart = 1500ms;
constexpr auto kLeastPatience = 1s;
/// Writing can hang too, on a dead file server or a pipe that nobody reads.
constexpr auto kLongestFarewell = 3s;
/// A library may report a peer's death before its link is seen to close.
constexpr auto kInquest = 200ms;
/// A longer gap between ticks means that the job was suspended.
constexpr auto kLongestGap = 2s;

int code_of(const Interruption& trouble) { return exit_code(trouble.verdict, trouble.signal); }

}  // namespace

Watchdog::Watchdog(const Launch& launch, Orders orders)
    : launcher_(launch.launcher),
      orders_(std::move(orders)),
      pulses_(launch.ranks_per_process),
      liaison_(launch.processes, [this] { return standing().presence; }),
      signals_(liaison_.channel().bell()) {
  launcher_.processes = launch.processes;
  if (launch.uses_mpi()) muster_.emplace(launcher_);
  if (orders_.recorder != nullptr) {
    saver_.emplace(kTick, [this] {
      try {
        orders_.recorder->save_after(kIdleSaveDelay);
        return true;
      } catch (const std::exception& error) {
        post({Verdict::kError, error.what()});
        return false;
      }
    });
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { ring(liaison_.channel().bell()); });
    watch([&] { return stop.stop_requested(); });
  });
}

Watchdog::~Watchdog() = default;

void Watchdog::enter(const std::string& phase, std::chrono::nanoseconds extra) {
  for (Pulse& pulse : pulses_) {
    pulse.enter(phase);
    pulse.allow(extra);
  }
}

void Watchdog::reach(Stage stage) {
  for (Pulse& pulse : pulses_) pulse.reach(stage);
}

void Watchdog::connect(PeerLinks links, std::vector<std::string> hosts) {
  const std::scoped_lock lock(mutex_);
  hosts_ = std::move(hosts);
  new_links_ = std::move(links);
  ring(liaison_.channel().bell());
}

void Watchdog::post(Interruption trouble) {
  const std::scoped_lock lock(mutex_);
  if (!posted_) posted_ = std::move(trouble);
  ring(liaison_.channel().bell());
}

void Watchdog::fail(const std::exception& error, int rank) {
  if (const auto* const lost = dynamic_cast<const LostContact*>(&error)) {
    post(absence(lost->processes(),
                 fmt::format("{}, during {}", error.what(), pulse(rank).read().place.phase)));
  } else {
    post({Verdict::kError, fmt::format("{}: {:.4000}", name_of_rank(rank), error.what())});
  }
  while (true) pause();
}

std::string Watchdog::name_of_rank(int rank) const {
  return fmt::format("rank {} on {}", rank, host_name());
}

Interruption Watchdog::absence(const std::vector<int>& processes, const std::string& reason) const {
  Suspect suspect{.kind = Suspect::Kind::kRank, .reason = reason};
  const int each = static_cast<int>(pulses_.size());
  for (const int process : processes) {
    for (int own = 0; own < each; ++own) suspect.ranks.push_back(process * each + own);
  }
  Interruption trouble{Verdict::kTimeout, reason};
  if (!processes.empty()) trouble.suspects.push_back(std::move(suspect));
  return trouble;
}

Watchdog::Standing Watchdog::standing() const {
  Standing own{{.is_overdue = true}, Clock::duration::max()};
  for (const Pulse& pulse : pulses_) {
    Pulse::Reading reading = pulse.read();
    const Clock::duration quiet = Clock::now() - reading.since;
    own.quiet = std::min(own.quiet, quiet);
    own.presence.is_overdue &= quiet >= orders_.timeout + reading.allowance +
                                            (is_first() || is_connected_ ? 0s : kHeadStart);
    own.presence.ranks.push_back(std::move(reading.place));
  }
  return own;
}

void Watchdog::take_mail() {
  const std::scoped_lock lock(mutex_);
  if (!new_links_) return;
  liaison_.channel().adopt(*std::exchange(new_links_, std::nullopt));
  is_connected_ = has_leader();
  muster_.reset();
}

void Watchdog::watch(const std::function<bool()>& is_over) {
  take_mail();
  while (!is_over()) {
    const Clock::time_point before = Clock::now();
    liaison_.listen(before + kTick);
    take_mail();
    if (Clock::now() - before > kLongestGap) {
      for (Pulse& pulse : pulses_) pulse.allow({});
    }
    const int signal = Signals::received();
    if (signal != 0) liaison_.catch_up();
    if (is_over()) return;
    if (const std::optional<int> code = liaison_.code()) _exit(orders_.translate_code(*code));
    if (std::optional<Interruption> trouble = find_trouble(signal)) end(std::move(*trouble));
  }
}

std::optional<Interruption> Watchdog::find_trouble(int signal) {
  // A signal may be the launcher's answer to a peer that gave up, and that peer has said why.
  if (liaison_.trouble() && (signal == 0 || liaison_.trouble()->signal == 0))
    return liaison_.trouble();
  // A launcher that passes a signal on may kill some processes before others have heard it.
  if (signal != 0) {
    const std::string where =
        is_first() ? ""
                   : " to " + name_of_rank(launcher_.process * static_cast<int>(pulses_.size()));
    return Interruption{
        Verdict::kIncomplete,
        fmt::format("signal {} came{} during {}", signal, where, pulses_[0].read().place.phase),
        signal};
  }
  if (liaison_.is_any_lost()) return explain(Clock::duration::max());
  if (const std::scoped_lock lock(mutex_); posted_) return posted_;
  if (is_first() && orders_.cutoff && Clock::now() >= *orders_.cutoff) {
    // A call's allowance may reach past the budget, which must not hide a hang.
    if (liaison_.is_any_silent(kLeastPatience) || standing().quiet >= orders_.timeout)
      return explain(kLeastPatience);
    return Interruption{Verdict::kInconclusive,
                        "the budget ran out during " + pulses_[0].read().place.phase};
  }
  if (Clock::now() < next_question_) return std::nullopt;
  next_question_ = Clock::now() + kTick;
  return find_stall();
}

// Questions begin at half the timeout, so that by its end silence has lasted long enough to count.
std::optional<Interruption> Watchdog::find_stall() {
  const bool is_late = orders_.cutoff && Clock::now() + 2 * kLeastPatience >= *orders_.cutoff;
  const Clock::duration half = orders_.timeout / 2;
  const auto is_quiet = [&](const Pulse& pulse) {
    return Clock::now() - pulse.read().since >= half;
  };
  if (!is_late && !std::ranges::all_of(pulses_, is_quiet)) {
    if (std::exchange(is_asking_, false)) liaison_.forget_answers();
    return std::nullopt;
  }
  if (!std::exchange(is_asking_, true) && muster_) muster_->sign();
  const auto [own, quiet] = standing();
  const Clock::duration patience = std::max<Clock::duration>(kLeastPatience, half) +
                                   (is_first()             ? 0s
                                    : liaison_.is_ending() ? orders_.timeout + kLongestFarewell
                                                           : kHeadStart);
  const bool all_wait = own.is_overdue && !has_leader() && liaison_.are_all_overdue();
  if (all_wait || (quiet >= orders_.timeout && liaison_.is_any_silent(patience))) {
    Interruption trouble = explain(patience - 2 * kTick);
    // A launcher wakes a stopped leader to end it, and that must not blame those who gave up on it.
    if (has_leader()) liaison_.tell_trouble(trouble);
    return trouble;
  }
  liaison_.ask();
  return std::nullopt;
}

Interruption Watchdog::explain(Clock::duration patience) {
  if (const std::vector<int> absent = muster_ ? muster_->absentees() : std::vector<int>{};
      !absent.empty()) {
    return absence(
        absent,
        fmt::format("{} of {} did not reach MPI_Init within {}, during rendezvous",
                    numbered("rank", absent), launcher_.processes, readable_time(orders_.timeout)));
  }
  std::vector<Attendance> all = liaison_.attendance(patience);
  all[launcher_.process] = {Attendance::State::kPresent, standing().presence.ranks};
  const std::scoped_lock lock(mutex_);
  return explain_hang(all, launcher_.process, hosts_, orders_.timeout);
}

void Watchdog::end(Interruption trouble) {
  if (!is_first()) _exit(orders_.translate_code(leave(trouble)));
  if (trouble.verdict == Verdict::kError ||
      (trouble.verdict == Verdict::kTimeout && trouble.suspects.empty())) {
    const Deadline deadline = Clock::now() + (launcher_.processes > 1 ? kInquest : 0s);
    while (!liaison_.is_any_lost() && Clock::now() < deadline) liaison_.listen(deadline);
    if (liaison_.is_any_lost()) trouble = explain(Clock::duration::max());
  }
  _exit(orders_.translate_code(finish(trouble, code_of(trouble))));
}

int Watchdog::finish(const std::optional<Interruption>& trouble, int expected) {
  liaison_.tell_ending();
  int code = expected;
  if (orders_.recorder != nullptr) {
    const Alarm last_resort(trouble ? kLongestFarewell : orders_.timeout, [&]() -> bool {
      const int last = expected == 0 ? exit_code(Verdict::kError) : expected;
      liaison_.tell_code(last);
      _exit(orders_.translate_code(last));
    });
    code = orders_.recorder->finish(trouble);
  } else if (trouble && trouble->signal == 0) {
    // A signal is no news: launchers send one as soon as another process has exited.
    fmt::print(stderr, "collbench: {}\n", trouble->reason);
  }
  liaison_.tell_code(code);
  return code;
}

int Watchdog::leave(const Interruption& trouble) {
  const bool blames_leader =
      !trouble.suspects.empty() && std::ranges::count(trouble.suspects.front().ranks, 0) > 0;
  if (has_leader() && !blames_leader) {
    liaison_.tell_trouble(trouble);
    const Deadline deadline = Clock::now() + kLongestFarewell + kInquest;
    while (has_leader() && !liaison_.code() && Clock::now() < deadline) liaison_.listen(deadline);
    if (liaison_.code()) return *liaison_.code();
  }
  // A launcher that merges all processes' output needs only one of them to speak.
  const bool speaks = launcher_.process == 1 || launcher_.kind == Launcher::Kind::kPlain ||
                      trouble.verdict == Verdict::kError;
  if (speaks && trouble.signal == 0) fmt::print(stderr, "collbench: {}\n", trouble.reason);
  if (launcher_.process == 1 && blames_leader && !is_connected_) {
    const Alarm last_resort(kLongestFarewell,
                            [&]() -> bool { _exit(orders_.translate_code(code_of(trouble))); });
    orders_.stand_in(trouble);
  }
  std::this_thread::sleep_for(3 * kTick);
  muster_.reset();
  return code_of(trouble);
}

int Watchdog::conclude(int expected) {
  thread_ = {};
  enter("the exit");
  reach(Stage::kWaiting);
  take_mail();
  if (is_first()) {
    watch([&] { return !liaison_.is_any_lost() && liaison_.are_all_done(); });
    return finish(std::nullopt, expected);
  }
  if (!is_connected_) {
    if (expected != 0) std::this_thread::sleep_for(kHeadStart);
    return expected;
  }
  liaison_.tell_done();
  watch([&] { return liaison_.code().has_value(); });
  return *liaison_.code();
}

}  // namespace collbench
