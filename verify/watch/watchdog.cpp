#include "verify/watch/watchdog.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/machine.h"
#include "base/text.h"
#include "transports/control/control.h"
#include "verify/watch/damage.h"

namespace collbench {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = RunningClock::kTick;
constexpr auto kIdleSaveDelay = 800ms;
/// How much longer other processes wait, so that the first can write the report before a launcher
/// reacts to their exit by killing it.
constexpr auto kHeadStart = 1500ms;
constexpr auto kLeastPatience = 1s;
/// Writing can hang too, on a dead file server or a pipe that nobody reads.
constexpr auto kLongestFarewell = 3s;
/// A library may report a peer's death before its link is seen to close.
constexpr auto kInquest = 200ms;

ExitStatus status_of(const Interruption& trouble) {
  return {exit_code(trouble.verdict, trouble.signal), trouble.source};
}

}  // namespace

Watchdog::Watchdog(const Launch& launch, Orders orders)
    : launch_(launch),
      orders_(std::move(orders)),
      heartbeats_(launch.ranks_per_process),
      sightings_(launch.ranks_per_process),
      liaison_(launch.processes, clock_, [this] { return observe(); }),
      signals_(liaison_.channel().bell()),
      is_deputy_(process() == 1),
      exit_guard_(launch.ranks_per_process, [this] {
        fail(std::runtime_error("a library called exit()"), process() * launch_.ranks_per_process);
      }) {
  launch_.launcher.processes = launch.processes;
  if (launch.uses_mpi())
    file_heartbeat_.emplace(launch_.launcher,
                            std::min(orders_.timeouts.progress, orders_.timeouts.start));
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
  for (Heartbeat& heartbeat : heartbeats_) {
    heartbeat.enter(phase);
    heartbeat.allow(extra);
  }
}

void Watchdog::enter_start(const std::string& phase) {
  for (Heartbeat& heartbeat : heartbeats_) heartbeat.enter(phase, true);
}

void Watchdog::reach(Stage stage) {
  for (Heartbeat& heartbeat : heartbeats_) heartbeat.reach(stage);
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
                 fmt::format("{}, during {}", error.what(), heartbeat(rank).read().place.phase)));
  } else if (const auto* const damage = dynamic_cast<const DamagedMessage*>(&error)) {
    post(explain_damage(damage->senders(), launch_, hosts()));
  } else {
    post({.verdict = Verdict::kError,
          .reason = fmt::format("{}: {:.4000}", name_of_rank(rank), error.what()),
          .source = source_of(error)});
  }
  while (true) pause();
}

std::vector<std::string> Watchdog::hosts() const {
  const std::scoped_lock lock(mutex_);
  return hosts_;
}

std::string Watchdog::name_of_rank(int rank) const {
  return fmt::format("rank {} on {}", rank, host_name());
}

Interruption Watchdog::absence(const std::vector<int>& processes, const std::string& reason) const {
  Suspect suspect{.kind = Suspect::Kind::kRank, .reason = reason};
  const int each = static_cast<int>(heartbeats_.size());
  for (const int process : processes) {
    for (int own = 0; own < each; ++own) suspect.ranks.push_back(process * each + own);
  }
  Interruption trouble{Verdict::kTimeout, reason};
  if (!processes.empty()) trouble.suspects.push_back(std::move(suspect));
  return trouble;
}

Presence Watchdog::observe() {
  const Clock::duration now = clock_.read();
  Presence own;
  for (const Heartbeat& heartbeat : heartbeats_) {
    Heartbeat::Reading reading = heartbeat.read();
    Sighting& last = sightings_[own.size()];
    if (reading.changes != last.changes) last = {reading.changes, now};
    reading.place.quiet = now - last.time;
    own.push_back(std::move(reading.place));
  }
  return own;
}

std::vector<Attendance> Watchdog::attendance(Clock::duration patience) {
  std::vector<Attendance> all = liaison_.attendance(patience);
  all[process()] = {Attendance::State::kPresent, observe()};
  return all;
}

std::optional<Watchdog::Clock::time_point> Watchdog::cutoff() const {
  if (!is_first() || !orders_.budget) return std::nullopt;
  const std::optional<Clock::time_point> started = heartbeats_[0].read().started;
  return started ? std::optional(*started + *orders_.budget) : std::nullopt;
}

void Watchdog::take_mail() {
  const std::scoped_lock lock(mutex_);
  if (!new_links_) return;
  liaison_.channel().adopt(*std::exchange(new_links_, std::nullopt));
  is_connected_ = has_leader();
  file_heartbeat_.reset();
}

void Watchdog::watch(const std::function<bool()>& is_over) {
  take_mail();
  while (!is_over()) {
    liaison_.listen(Clock::now() + kTick);
    clock_.read();
    take_mail();
    const int signal = Signals::received();
    if (signal != 0) liaison_.catch_up();
    if (is_over()) return;
    if (const auto status = liaison_.status()) _exit(orders_.translate_code(*status));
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
        is_first() ? "" : " to " + name_of_rank(process() * launch_.ranks_per_process);
    return Interruption{
        Verdict::kIncomplete,
        fmt::format("signal {} came{} during {}", signal, where, heartbeats_[0].read().place.phase),
        signal};
  }
  if (const auto sender = liaison_.damaged())
    return explain_damage({&*sender, 1}, launch_, hosts());
  if (liaison_.is_any_lost()) return explain(Clock::duration::max());
  if (const std::scoped_lock lock(mutex_); posted_) return posted_;
  if (const auto end = cutoff(); end && Clock::now() >= *end) return explain_cutoff();
  if (Clock::now() < next_question_) return std::nullopt;
  next_question_ = Clock::now() + kTick;
  if (std::optional<Interruption> trouble = find_absentees()) return trouble;
  return find_stall();
}

std::optional<Interruption> Watchdog::find_absentees() {
  if (!file_heartbeat_) return std::nullopt;
  file_heartbeat_->update(clock_.read());
  if (file_heartbeat_->is_dismissed() && is_first())
    return absence({0}, "the others gave up on rank 0, which had stopped in MPI_Init");
  // Its code must not outrank the code of the process that knows why, as srun gives the highest.
  if (file_heartbeat_->is_dismissed()) return Interruption{Verdict::kError};
  const Clock::duration patience =
      std::max<Clock::duration>(orders_.timeouts.progress, kLeastPatience) +
      (is_first() ? 0s : kHeadStart);
  const std::vector<int> absent = file_heartbeat_->absentees(patience);
  if (absent.empty()) return std::nullopt;
  is_deputy_ = std::ranges::lower_bound(absent, process()) - absent.begin() == process();
  // The first process that is present decides, and dismisses the others.
  if (!is_deputy_) return std::nullopt;
  return absence(absent, fmt::format("{} of {} did not reach MPI_Init, or stopped in it, for {}",
                                     numbered("rank", absent), launch_.processes,
                                     readable_time(orders_.timeouts.progress)));
}

// Questions begin at half the timeout, so that by its end silence has lasted long enough to count.
std::optional<Interruption> Watchdog::find_stall() {
  const auto [timeout, init_timeout] = orders_.timeouts;
  const auto end = cutoff();
  const bool is_late = end && Clock::now() + 2 * kLeastPatience >= *end;
  const Clock::duration quiet = std::ranges::min(observe(), {}, &RankProgress::quiet).quiet;
  if (!is_late && quiet < std::min(timeout, init_timeout) / 2) {
    if (std::exchange(is_asking_, false)) liaison_.forget_answers();
    return std::nullopt;
  }
  is_asking_ = true;
  const Clock::duration patience = std::max<Clock::duration>(kLeastPatience, timeout / 2) +
                                   (is_first()             ? 0s
                                    : liaison_.is_ending() ? timeout + kLongestFarewell
                                                           : kHeadStart);
  if (quiet >= timeout && liaison_.is_any_silent(patience)) {
    Interruption trouble = explain(patience - 2 * kTick);
    // A launcher wakes a stopped leader to end it, and that must not blame those who gave up on it.
    if (has_leader()) liaison_.tell_trouble(trouble);
    return trouble;
  }
  // A process that has gone quiet is given the time to be named.
  const bool is_any_missing = !liaison_.have_all_answered() ||
                              liaison_.is_any_silent(kLeastPatience) ||
                              (file_heartbeat_ && file_heartbeat_->is_any_late());
  if (!has_leader() && !is_any_missing) {
    const std::vector<Attendance> all = attendance(Clock::duration::max());
    const Stall stall = stall_of(
        all, is_first() ? orders_.timeouts
                        : Timeouts{timeout + kHeadStart, init_timeout + timeout + kHeadStart});
    if (stall == Stall::kHang) return explain_hang(all, process(), hosts(), timeout);
    if (stall == Stall::kSlowStart)
      return explain_slow_start(all, process(), hosts(), init_timeout);
  }
  liaison_.ask();
  return std::nullopt;
}

Interruption Watchdog::explain(Clock::duration patience) {
  return explain_hang(attendance(patience), process(), hosts(), orders_.timeouts.progress);
}

Interruption Watchdog::explain_cutoff() {
  // A call's allowance may reach past the budget, which must not hide a hang.
  std::vector<Attendance> all = attendance(kLeastPatience);
  for (Attendance& each : all) {
    for (RankProgress& place : each.ranks) place.allowance = {};
  }
  if (liaison_.is_any_silent(kLeastPatience) || stall_of(all, orders_.timeouts) == Stall::kHang)
    return explain(kLeastPatience);
  const RankProgress& own = all.front().ranks.front();
  return {Verdict::kInconclusive, fmt::format("the budget ran out during {}{}", own.phase,
                                              own.is_connecting ? ", while it connected" : "")};
}

void Watchdog::end(Interruption trouble) {
  const bool is_unexplained = trouble.suspects.empty() && (trouble.verdict == Verdict::kError ||
                                                           trouble.verdict == Verdict::kTimeout);
  if (is_first() && is_unexplained) {
    const Deadline deadline = Clock::now() + (launch_.processes > 1 ? kInquest : 0s);
    while (!liaison_.is_any_lost() && Clock::now() < deadline) liaison_.listen(deadline);
    if (liaison_.is_any_lost()) trouble = explain(Clock::duration::max());
  }
  const int code =
      orders_.translate_code(is_first() ? finish(trouble, status_of(trouble)) : leave(trouble));
  if (file_heartbeat_ && (is_first() || (is_deputy_ && !trouble.suspects.empty())))
    file_heartbeat_->dismiss();
  file_heartbeat_.reset();
  _exit(code);
}

ExitStatus Watchdog::finish(const std::optional<Interruption>& trouble, ExitStatus expected) {
  liaison_.tell_ending();
  ExitStatus status = expected;
  if (orders_.recorder != nullptr) {
    const Alarm last_resort(trouble ? kLongestFarewell : orders_.timeouts.progress, [&]() -> bool {
      const ExitStatus last =
          expected.code == 0 ? ExitStatus{exit_code(Verdict::kError)} : expected;
      orders_.record_status(last);
      liaison_.tell_status(last);
      _exit(orders_.translate_code(last));
    });
    status.code = orders_.recorder->finish(trouble);
  } else if (trouble && trouble->signal == 0) {
    // A signal is no news: launchers send one as soon as another process has exited.
    fmt::print(stderr, "collbench: {}\n", trouble->reason);
  }
  // A launcher may kill this process as soon as another has exited.
  orders_.record_status(status);
  liaison_.tell_status(status);
  return status;
}

ExitStatus Watchdog::leave(const Interruption& trouble) {
  const bool has_lost_leader = trouble.verdict == Verdict::kTimeout && !trouble.suspects.empty() &&
                               std::ranges::count(trouble.suspects.front().ranks, 0) > 0;
  if (has_leader() && !has_lost_leader) {
    liaison_.tell_trouble(trouble);
    const Deadline deadline = Clock::now() + kLongestFarewell + kInquest;
    while (has_leader() && !liaison_.status() && Clock::now() < deadline) liaison_.listen(deadline);
    if (liaison_.status()) return *liaison_.status();
  }
  // A launcher that merges all processes' output needs only one of them to speak.
  const bool speaks = is_deputy_ || launch_.launcher.kind == Launcher::Kind::kPlain ||
                      trouble.verdict == Verdict::kError;
  if (speaks && trouble.signal == 0 && !trouble.reason.empty())
    fmt::print(stderr, "collbench: {}\n", trouble.reason);
  if (is_deputy_ && has_lost_leader) {
    const Alarm last_resort(kLongestFarewell,
                            [&]() -> bool { _exit(orders_.translate_code(status_of(trouble))); });
    orders_.stand_in(trouble, is_connected_);
  }
  std::this_thread::sleep_for(3 * kTick);
  return status_of(trouble);
}

ExitStatus Watchdog::conclude(ExitStatus expected) {
  thread_ = {};
  enter("the exit");
  reach(Stage::kWaiting);
  take_mail();
  if (is_first()) {
    watch([&] { return !liaison_.is_any_lost() && liaison_.are_all_done(); });
    return finish(std::nullopt, expected);
  }
  if (!is_connected_) {
    if (expected.code != 0) std::this_thread::sleep_for(kHeadStart);
    return expected;
  }
  liaison_.tell_done();
  watch([&] { return liaison_.status().has_value(); });
  return *liaison_.status();
}

}  // namespace collbench
