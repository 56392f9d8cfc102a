#pragma once

// Promise 6: a node is fresh for a guarded entity only on the strength of a recent mark. The read rule follows from it,
// but shows a breach only if a commit and a read happen to fall right.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/simulation/schema.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

class Vouching {
public:
    /// A process that covers the entity has answered a mark that it took at `taken`.
    void on_vouched(const std::string& source, EntityId entity, Time taken);
    /// A sync that began at `began` has settled.
    void on_synced(EntityId entity, Time began) { synced_[entity] = std::max(synced_[entity], began); }
    /// The guards hold from now on. `bound` is lease + max-lag.
    void begin(const std::vector<std::string>& sources, Duration bound);

    /// The node is fresh for the entity now, and until `fresh_until`.
    void check(const std::string& node, EntityId entity, Time fresh_until) const;

private:
    std::vector<std::string> sources_;
    Duration bound_{};
    std::map<std::pair<std::string, EntityId>, Time> vouched_;
    PerEntity<Time> synced_{};
};

}  // namespace wipecast::sim
