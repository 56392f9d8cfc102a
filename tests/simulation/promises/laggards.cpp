#include "tests/simulation/promises/laggards.hpp"

#include <algorithm>

namespace wipecast::sim {

void check_named_in_log(World& world, const Ledger& ledger, const LogFindings& findings, const std::string& node,
                        bool durable, const Lacks& lacks) {
    for (const LoggedEvent& event : findings.events) {
        const EntityId entity = id_of(event.entity);
        const std::size_t index = ledger.index_of(findings.history, entity, event.sequence);
        if (!lacks(entity, index)) continue;
        if (std::ranges::count(event.behind, node) > 0) {
            world.saw(Seen::laggards_named);
        } else if (!durable && !event.behind_known) {
            world.saw(Seen::laggards_unknown);
        } else {
            throw Violation(promise::laggards, "the log does not name " + node + " for " + ledger.label(entity, index));
        }
    }
}

}  // namespace wipecast::sim
