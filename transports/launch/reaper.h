#pragma once

#include <sys/types.h>

#include <csignal>

namespace collbench {

/// The process between `supervise` and its command. It outlives a supervisor that is killed, and
/// adopts the command's orphans, so that it can end them whatever process groups they made.
///
/// Call it in that process, with the `awaited` signals blocked. Any of them but SIGCHLD ends the
/// command. It returns the command's code once nothing of the command is left, apart from a daemon
/// of one that ended by itself.
int reap(pid_t command, pid_t supervisor, const sigset_t& awaited);

/// The code that a shell gives for a status from waitpid.
int shell_code(int status);

}  // namespace collbench
