#include "transports/gloo/module/entry.h"

namespace collbench::gloo {

OpenTransport collbench_gloo_entry() {
  initialise_unwinder();
  return open_transport;
}

}  // namespace collbench::gloo
