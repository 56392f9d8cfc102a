#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include <wipecast/broker.hpp>

#include "broker/core/run_effects.hpp"
#include "broker/store/lease_store.hpp"

namespace wipecast::detail {

/// Keeps the log between runs. While a run lasts the broker only writes to it. One thread at a time.
/// Errors: every member may throw Unavailable, with the cause. The log is then whole, with or without some of the
/// work, and the member may be called again with the same work, or more.
class Store {
public:
    Store() = default;
    virtual ~Store() = default;
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    Store(Store&&) = delete;
    Store& operator=(Store&&) = delete;

    /// Records where the run begins, and returns what came before it.
    [[nodiscard]] virtual RecoveredLog begin_run(const RunStart& start) = 0;
    virtual void commit(const Commit& commit) = 0;
    /// Records that the run ended with nothing lost.
    virtual void end_run() = 0;

    /// Whether it keeps anything. If not, no call blocks or fails.
    [[nodiscard]] virtual bool durable() const = 0;
    /// What the store takes on disk. Never throws.
    [[nodiscard]] virtual std::uint64_t size_bytes() = 0;
    /// Null unless brokers share the store. If they do, a run writes only while its lease id holds the lease.
    [[nodiscard]] virtual std::unique_ptr<LeaseStore> open_lease_store() { return nullptr; }
    /// Called now and then while there is nothing to write, for as long as it returns true. Outside a run a shared
    /// store reads ahead, so that `begin_run` finds little to do. Never throws.
    virtual bool idle(bool /*in_run*/) { return false; }
};

/// Throws InvalidInput for a name that no store can have.
void check_store_name(const std::string& name);

/// Throws Unavailable, and leaves the store untouched, if it is in use or cannot be read.
[[nodiscard]] std::unique_ptr<Store> open_store(const BrokerOptions& options);

/// Throws InvalidInput, saying what is wrong, unless this is a log that a broker could have written.
void check_recovered(const RecoveredLog& log);

/// The checksum covers all of the record's fields. A database notices a broken page, but not a changed byte in a key.
[[nodiscard]] std::uint64_t checksum_of(const Record& record);
/// Throws InvalidInput unless the record has this checksum.
void check_sum(const Record& record, std::uint64_t checksum);

/// How much the store is given at once. It trims only between commits, so a small log gets small ones, and a disk that
/// is large enough for the log is not filled by a backlog.
[[nodiscard]] constexpr std::uint64_t commit_bytes_for(std::uint64_t retain) {
    return std::clamp<std::uint64_t>(retain, 256 << 10, 4 << 20);
}

/// A store keeps the lowest format that holds what it has, so that a broker which knows only that can take over.
/// Format 2 adds the floor, as the head of the entity `floor_entity`. Format 3 adds the table of durable nodes.
inline constexpr std::uint32_t first_format = 1;
inline constexpr std::uint32_t format_with_floor = 2;
inline constexpr std::uint32_t format_with_durables = 3;
inline constexpr std::uint32_t newest_format = format_with_durables;
inline constexpr std::string_view floor_entity;

/// Takes one row of a store's heads.
void add_head(RecoveredLog& log, std::string entity, Sequence head);
/// Takes one row of a store's failures, with its texts cut to what a message can carry.
void add_failure(RecoveredLog& log, Failure failure);
/// A durable node's entities as one text, each followed by a line feed, which no entity can hold.
[[nodiscard]] std::string stored(const std::vector<std::string>& entities);
/// Takes one row of a store's durable nodes. Throws InvalidInput for one that no broker can have written.
void add_durable(RecoveredLog& log, const std::string& name, DurableRecord record, const std::string& entities);

/// A node that last saw an older run counts as evidence of a lost past, which is safe.
inline constexpr std::uint64_t past_runs_kept = 10'000;

[[nodiscard]] inline std::uint64_t stored(Millis duration) { return duration.count(); }
[[nodiscard]] inline std::uint64_t stored(WallTime time) { return stored(time.time_since_epoch()); }
/// Throws InvalidInput for a lease that no broker can have had.
[[nodiscard]] Millis lease_of(std::uint64_t stored_lease);

}  // namespace wipecast::detail
