#pragma once

// Promise 1: a listener gets every event of its entities once and in order, or else a reset before any later event.

#include "lib/wire/block.hpp"
#include "tests/simulation/ledger.hpp"

namespace wipecast::sim {

/// What one listener has been told, judged only by its calls and the ledger.
class Hearing {
public:
    Hearing(const Ledger& ledger, std::string name, EntitySet entities)
        : ledger_(&ledger), name_(std::move(name)), entities_(entities) {}

    /// Registering has returned, so every event accepted from now on is owed.
    void on_registered();
    /// A call begins. Returns the event's index.
    [[nodiscard]] std::size_t check_event(std::uint64_t history, const detail::Batch& batch, Sequence sequence,
                                          PackedEvent event) const;
    /// The call returned without throwing.
    void took_event(EntityId entity, std::size_t index);
    /// A call returned that dropped all it knew of `entities`, and that began when the ledger had these `counts`.
    /// Only a reset that says "events were missed" excuses a gap; an announced one does not.
    void took_reset(EntitySet entities, const PerEntity<std::size_t>& counts, bool excuses_gap);

    /// The index of the oldest event that it is owed, and has neither taken nor had covered by a reset.
    [[nodiscard]] std::size_t first_owed(EntityId entity) const { return places_[entity].first_owed; }
    [[nodiscard]] bool is_behind(EntityId entity) const {
        return registered_ && entities_[entity] && first_owed(entity) < ledger_->events(entity).size();
    }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] EntitySet entities() const { return entities_; }

private:
    struct Place {
        std::size_t first_owed = 0;
        std::size_t next = 0;  ///< The index after that of the last event taken.
        bool may_skip = true;
    };

    const Ledger* ledger_;
    std::string name_;
    EntitySet entities_;
    bool registered_ = false;
    PerEntity<Place> places_{};
};

/// A listener is told that events were missed. A restart or a failover is no cause for that while the log is whole.
/// `node_gave_cause`: one of its listeners has thrown, or a registration has returned unconfirmed.
void check_reset_has_cause(const Ledger& ledger, const Hearing& hearing, bool node_gave_cause,
                           const std::string& reason);

/// The broker must know a resent chunk for as long as its log holds the first copy.
void check_not_logged_twice(const Ledger& ledger, const Record& appended, Position first_retained);

}  // namespace wipecast::sim
