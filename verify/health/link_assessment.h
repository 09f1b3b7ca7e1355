#pragma once

#include "verify/health/link_graph.h"

namespace collbench {

/// Tells bad links from wiring, once the ports have been judged.
void assess_links(LinkGraph& graph);

}  // namespace collbench
