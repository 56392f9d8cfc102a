#include "tests/simulation/promises/freshness.hpp"

namespace wipecast::sim {

void check_freshness(const Ledger& ledger, const Hearing& hearing, EntityId entity, Time now, Time fresh_until) {
    if (fresh_until <= now) return;
    const std::size_t owed = hearing.first_owed(entity);
    const auto evidence = [&] {
        return hearing.name() + " is fresh until " + text_of(fresh_until) + " without " + ledger.label(entity, owed);
    };
    if (owed < ledger.settled(entity)) throw Violation(promise::receipts, evidence() + ", which has settled");
    // No need to wait for that time: the node could be paused now, and would still say so then.
    if (fresh_until > ledger.events(entity)[owed].accepted + ledger.longest_lease()) {
        throw Violation(promise::freshness, evidence() + ", and the lease is " + text_of(ledger.longest_lease()));
    }
}

}  // namespace wipecast::sim
