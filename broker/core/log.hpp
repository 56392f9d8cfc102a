#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "broker/core/roster.hpp"

namespace wipecast::detail {

/// The latest batches of all entities, in the order of their acceptance. Replays are served from here, never from the
/// store, so that a slow disk cannot hold up the broker.
class Log {
public:
    struct Entry {
        Record record{};
        Entity* entity = nullptr;
        Instant accepted_at = long_ago;
    };

    /// An empty log whose first record will have position `start` + 1.
    explicit Log(Position start) : first_(start + 1), committed_(start), given_(start) {}

    /// Gives the record its position and its sequence numbers. It cannot be read until it is committed.
    const Record& append(Record record, Entity& entity);
    /// The oldest record that the store has not been given, unless it has `most_bytes` to commit already.
    const Record* next_for_store(std::uint64_t most_bytes);
    [[nodiscard]] const Entry& next_to_commit() const { return at(committed_ + 1); }
    /// Commits the oldest record that is not, which the store has been given, and moves its entity's head.
    void commit_next(Instant now);
    /// Removes the oldest record if the committed ones weigh more than `retain`, and says who announced it.
    /// The newest always stays, so that a single event can be retransmitted whatever `retain` is.
    std::optional<Secret> trim_one(std::uint64_t retain);

    /// The committed entry that holds this event, if the log still has it.
    [[nodiscard]] const Entry* find(const Entity& entity, Sequence sequence) const;

    /// From `first` to `committed`.
    [[nodiscard]] const Entry& at(Position position) const { return entries_[position - first_]; }
    [[nodiscard]] Position first() const { return first_; }
    [[nodiscard]] Position committed() const { return committed_; }
    [[nodiscard]] Position given() const { return given_; }
    [[nodiscard]] Position appended() const { return first_ + entries_.size() - 1; }
    [[nodiscard]] std::uint64_t committed_bytes() const { return committed_bytes_; }
    [[nodiscard]] std::uint64_t uncommitted_bytes() const { return uncommitted_bytes_; }

private:
    std::deque<Entry> entries_;
    Position first_;
    Position committed_;
    Position given_;                 ///< The last record given to the store. Invariant: committed_ <= given_.
    std::uint64_t given_bytes_ = 0;  ///< The weight of the records given and not committed.
    std::uint64_t committed_bytes_ = 0;
    std::uint64_t uncommitted_bytes_ = 0;
};

}  // namespace wipecast::detail
