#pragma once

// Between the program and its Gloo module. In a package each has a C++ runtime of its own: the
// program's is static, and the module shares the system's with Gloo.

#include "transports/gloo/gloo_transport.h"

namespace collbench::gloo {

using OpenTransport = decltype(&open_transport);

/// The module's only symbol. It gives the module's `open_transport`.
extern "C" [[gnu::visibility("default")]] OpenTransport collbench_gloo_entry();

/// libgcc's unwinder fills a table on its first throw, and aborts if an exception from another copy
/// of it comes sooner. So each side calls this before any exception can cross.
static inline void initialise_unwinder() {
  try {
    throw 0;
  } catch (int) {
    return;
  }
}

}  // namespace collbench::gloo
