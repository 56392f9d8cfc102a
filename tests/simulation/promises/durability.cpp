#include "tests/simulation/promises/durability.hpp"

namespace wipecast::sim {

void check_continues_log(const Ledger& ledger, const Record& record) {
    const EntityId entity = id_of(record.batch.entity);
    const Sequence next = ledger.head(entity) + 1;
    const bool may_skip = ledger.floor() > 0 || record.forgetting;
    if (record.position == ledger.position() + 1 &&
        (record.batch.first == next || (may_skip && record.batch.first > next)))
        return;
    throw Violation(promise::durability, record.batch.entity + ' ' + std::to_string(record.batch.first.value()) +
                                             " does not follow what was accepted before it");
}

void check_committed(const Ledger& ledger, const Events& events) {
    for (const detail::Batch& batch : events.batches) {
        const EntityId entity = id_of(batch.entity);
        if (ledger.index_of(ledger.history(), entity, batch.last()) < ledger.events(entity).size()) continue;
        throw Violation(promise::durability, batch.entity + ' ' + std::to_string(batch.last().value()) +
                                                 " was sent before it was committed");
    }
}

void check_committed(const Ledger& ledger, const Subscribed& reply) {
    for (const Start& start : reply.starts) {
        const Sequence told = start.head == unreachable_head ? start.start : start.head;
        if (told <= std::max(ledger.floor(), ledger.head(id_of(start.entity)))) continue;
        throw Violation(promise::durability, "a node was told that " + start.entity + " stands at " +
                                                 std::to_string(told.value()) + " before the store had that");
    }
}

void check_past_lost(bool log_lacks_what_a_node_saw, bool broker_says_so) {
    if (log_lacks_what_a_node_saw == broker_says_so) return;
    throw Violation(promise::durability, broker_says_so ? "the broker gave up a history that was whole"
                                                        : "the broker served a node that had seen more than its log");
}

void check_nothing_vanished(const Ledger& ledger, const Hearing& hearing) {
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (!hearing.is_behind(entity)) continue;
        throw Violation(promise::durability, hearing.name() + " never got " +
                                                 ledger.label(entity, hearing.first_owed(entity)) + " or a reset");
    }
}

}  // namespace wipecast::sim
