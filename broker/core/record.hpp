#pragma once

// What the broker gives its store, and what it gets back at the next start.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// Entities that the broker has forgotten, so that others can take their places.
struct Forgetting {
    std::vector<std::string> entities{};  ///< All of their records are trimmed.
    Sequence floor = 0;                   ///< No entity forgotten in this history has had a higher number.
};

struct Record {
    Position position = 0;
    Batch batch{};
    Secret announcer = 0;
    std::uint64_t chunk = 0;  ///< The announcer's id for it, by which a resend is known.
    WallTime time{};
    /// If not null, the store records this no later than the batch, and does not give it back with the batch.
    std::shared_ptr<const Forgetting> forgetting{};

    /// What it counts for against `retain`: its bytes, and about what it costs to hold and index them.
    [[nodiscard]] std::size_t weight() const {
        constexpr std::size_t overhead = 288;
        return batch.block->size() + batch.entity.size() + batch.origin.size() + overhead;
    }
};

/// An earlier run of the same history.
struct PastRun {
    std::uint64_t run = 0;
    Position end = 0;  ///< Where the log stood when the next run began.
};

/// A durable node. It outlasts runs and histories.
struct DurableRecord {
    std::string host{};
    std::uint64_t id = 0;                 ///< Of the last process that held the name.
    std::vector<std::string> entities{};  ///< Sorted, without the built-in ones, which it always takes.
    bool every = false;
    std::uint64_t history = 0;  ///< The one that `cursor` is in; 0 if the node owes a reset.
    Position cursor = 0;        ///< It has finished with each of its events in the batches up to here.
    WallTime last_heard{};

    bool operator==(const DurableRecord&) const = default;
};

/// Whether a DurableRecord may name it.
[[nodiscard]] inline bool is_entity(std::string_view name) {
    try {
        check_entity(name);
        return true;
    } catch (const InvalidInput&) {
        return false;
    }
}

/// By name. One without a record has been forgotten.
using DurableChanges = std::map<std::string, std::optional<DurableRecord>>;

struct RecoveredLog {
    std::uint64_t history = 0;
    Position position = 0;
    std::vector<PastRun> runs{};
    std::map<std::string, Sequence> heads{};  ///< Each entity's last number, even if its records are trimmed.
    std::vector<Record> records{};            ///< Consecutive, ending at `position`.
    std::vector<Failure> failures{};
    Millis earlier_lease{};         ///< The longest lease under which a grant of an earlier run may still be held.
    std::string why_new_history{};  ///< Set if the store began a new history unasked, and so lost a log.
    Sequence floor = 0;             ///< The floor of the latest Forgetting in this history.
    std::map<std::string, DurableRecord> durables{};
    std::string why_no_durables{};  ///< Set if the store could not write one.
    bool loses_durables = false;    ///< It takes them, but the next run will not have them.
};

}  // namespace wipecast::detail
