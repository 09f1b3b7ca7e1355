#pragma once

#include <functional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/errors.h"
#include "transports/control/wire.h"

namespace collbench {

/// Carries verdicts, timings and set-up data, apart from the collectives under test. Its members
/// are processes or ranks. All of them make the same calls in the same order.
class Control {
 public:
  virtual ~Control() = default;

  virtual int index() const = 0;
  virtual int size() const = 0;

  /// Member 0 gets everyone's message in order. The others get nothing.
  virtual std::vector<std::string> gather(std::string message) = 0;

  /// Everyone gets member 0's message.
  virtual std::string broadcast(std::string message) = 0;

  /// Until this is called, messages between processes go in several copies, so that the processes
  /// can learn each other's hosts even if one damages what it sends. It throws DamagedMessage if
  /// any copy was damaged. From then on, the call that receives a damaged message throws.
  virtual void stop_repairing() {}

  /// This host's IP address on its links to other processes; loopback only if all of them are. It
  /// is empty if they are not collbench's own TCP links.
  virtual std::string local_address() const { return {}; }
};

/// The control of a process that has no others.
class LoneControl final : public Control {
 public:
  int index() const override { return 0; }
  int size() const override { return 1; }
  std::vector<std::string> gather(std::string message) override { return {std::move(message)}; }
  std::string broadcast(std::string message) override { return message; }
};

/// A control made of ordered messages between member 0 and each other member.
class StarControl : public Control {
 public:
  std::vector<std::string> gather(std::string message) final;
  std::string broadcast(std::string message) final;
  void stop_repairing() final;

 private:
  std::string receive_checked(int member);
  void require_intact() const;

  virtual void send_to(int member, const std::string& message) = 0;
  virtual std::string receive_from(int member) = 0;

  int copies_ = 3;
  std::set<int> damaged_;  ///< The senders.
  bool is_beyond_repair_ = false;
};

template <typename T>
std::vector<T> gather_values(Control& control, const T& value) {
  std::vector<T> values;
  for (const std::string& message : control.gather(pack(value)))
    values.push_back(unpack<T>(message));
  return values;
}

/// Member 0 runs `judge` on everyone's value, and all get its answer.
template <typename T, typename Judge>
auto decide(Control& control, const T& value, Judge judge) {
  std::vector<T> values = gather_values(control, value);
  using Answer = std::remove_cvref_t<decltype(judge(values))>;
  return unpack<Answer>(control.broadcast(control.index() == 0 ? pack(judge(values)) : ""));
}

/// An error that every member throws at the same point, so that one can print it and all can leave.
class SharedError : public RunError {
 public:
  SharedError(const std::string& message, bool usage, FailureSource source = FailureSource::kOther)
      : RunError(source, message), usage_(usage) {}
  bool is_usage() const { return usage_; }

 private:
  bool usage_;
};

/// Another process has gone, or never came.
class LostContact : public std::runtime_error {
 public:
  explicit LostContact(const std::string& message, std::vector<int> processes = {})
      : runtime_error(message), processes_(std::move(processes)) {}
  /// Those that are to blame, where that is known.
  const std::vector<int>& processes() const { return processes_; }

 private:
  std::vector<int> processes_;
};

/// Messages from other processes failed their checksums.
class DamagedMessage : public std::runtime_error {
 public:
  explicit DamagedMessage(std::vector<int> senders)
      : runtime_error("a control message was damaged"), senders_(std::move(senders)) {}
  const std::vector<int>& senders() const { return senders_; }

 private:
  std::vector<int> senders_;
};

/// Runs `step`, which must not use the control. If it throws anywhere, all throw a SharedError.
void all_or_none(Control& control, const std::function<void()>& step);

}  // namespace collbench
