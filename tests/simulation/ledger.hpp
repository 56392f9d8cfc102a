#pragma once

#include <map>
#include <vector>

#include "broker/core/record.hpp"
#include "tests/simulation/schema.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// The truth that the promises are checked against: every event that any broker has accepted. An event's *index* is its
/// place among those of its entity, from 0, and runs on from one history to the next.
class Ledger {
public:
    struct Entry {
        Time accepted{};
        std::uint64_t history = 0;
        Sequence sequence = 0;
        std::uint8_t code = 0;
        std::string key{};
        std::uint64_t origin_id = 0;
        Position position = 0;
        Time broadcast = Time::max();
    };
    /// One acceptance of a chunk.
    struct Acceptance {
        std::uint64_t chunk = 0;
        Position position = 0;
        EntityId entity = 0;
        std::size_t first = 0;  ///< An index.
        std::size_t count = 0;
    };

    void begin_run(std::uint64_t history, Duration lease);
    void accept(const Record& record, Time now);
    void note_broadcast(const detail::Batch& batch, Time now);
    /// Some receipt says that the event has settled.
    void settle(EntityId entity, std::size_t index);
    /// Has the promises checked again.
    void touch() { ++version_; }
    void note_trimmed() { trimmed_ = true; }

    [[nodiscard]] const std::vector<Entry>& events(EntityId entity) const { return events_[entity]; }
    [[nodiscard]] const Entry& first_of(const Acceptance& chunk) const { return events_[chunk.entity][chunk.first]; }
    [[nodiscard]] PerEntity<std::size_t> counts() const;
    /// The index that this event has, or would have. Numbers are skipped after an entity has been forgotten.
    [[nodiscard]] std::size_t index_of(std::uint64_t history, EntityId entity, Sequence sequence) const;
    /// Of the latest event in this history; 0 if there is none.
    [[nodiscard]] Sequence head(EntityId entity) const;
    /// The highest number of any entity that has been forgotten in this history.
    [[nodiscard]] Sequence floor() const { return forgot_in_ == history_ ? floor_ : 0; }
    /// In the order of their acceptance.
    [[nodiscard]] const std::vector<Acceptance>& chunks_of(Secret announcer) const;
    /// The latest acceptance of the chunk, or null.
    [[nodiscard]] const Acceptance* find(Secret announcer, std::uint64_t chunk) const;
    /// One more than the index of the latest event that has settled.
    [[nodiscard]] std::size_t settled(EntityId entity) const { return settled_[entity]; }
    [[nodiscard]] std::string label(EntityId entity, std::size_t index) const;

    [[nodiscard]] std::uint64_t history() const { return history_; }
    /// Of the last record accepted in this history.
    [[nodiscard]] Position position() const { return position_; }
    [[nodiscard]] Duration longest_lease() const { return longest_lease_; }
    /// There has been one history, and its log still holds every event.
    [[nodiscard]] bool log_is_whole() const { return !trimmed_ && first_indexes_.size() <= 1; }
    /// Changes whenever anything here does.
    [[nodiscard]] std::uint64_t version() const { return version_; }

private:
    PerEntity<std::vector<Entry>> events_;
    PerEntity<std::size_t> settled_{};
    std::map<std::uint64_t, PerEntity<std::size_t>> first_indexes_;  ///< By history.
    std::map<Secret, std::vector<Acceptance>> chunks_;
    std::uint64_t history_ = 0;
    std::uint64_t forgot_in_ = 0;
    Sequence floor_ = 0;
    Position position_ = 0;
    Duration longest_lease_{};
    bool trimmed_ = false;
    std::uint64_t version_ = 0;
};

}  // namespace wipecast::sim
