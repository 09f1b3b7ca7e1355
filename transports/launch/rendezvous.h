#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "transports/control/control.h"
#include "transports/control/listener.h"
#include "transports/launch/rendezvous_address.h"

namespace collbench {

/// The links over which watchdogs speak while their ranks are stuck.
struct WatchLinks {
  PeerLinks links = {};
  std::string warning = {};  ///< On process 0, if some could not be made.
};

struct Rendezvous {
  std::unique_ptr<Control> control;
  WatchLinks watch = {};
};

/// Joins the launcher's processes over TCP. All that came throw LostContact if any other did not.
Rendezvous meet(const RendezvousAddress& address, const Launcher& launcher, Duration timeout);

/// For processes that are joined some other way. A firewall only costs it a short wait.
WatchLinks open_watch_links(Control& processes, bool on_one_host);

}  // namespace collbench
