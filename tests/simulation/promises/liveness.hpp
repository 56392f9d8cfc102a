#pragma once

// Once the faults stop, every node becomes fresh and every ticket settles within a bound, and all works as if new.

#include "tests/simulation/cluster.hpp"

namespace wipecast::sim {

/// Heals the cluster and runs it on. Nobody may start another fault, write or read.
void check_recovery(Cluster& cluster);
/// After that, each durable node finishes all its work, and the store learns of it.
void check_durables_finished(Cluster& cluster);

}  // namespace wipecast::sim
