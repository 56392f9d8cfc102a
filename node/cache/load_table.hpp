#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "node/cache/loading.hpp"

namespace wipecast::detail {

/// What the reads of one lookup share.
struct Caller {
    bool blocking = false;
    bool is_batch = false;
    std::atomic<std::size_t> unanswered = 0;  ///< Reads that wait for others' loads.
    Signal signal{};
};

/// One key of a lookup.
struct Read {
    std::string_view key{};
    KeyHash hash = 0;
    Caller* caller = nullptr;
    bool fresh = false;
    Tick arrived = 0;  ///< 0 until it first comes to the LoadTable.

    std::shared_ptr<Loading> own{};      ///< The load that it must run.
    std::shared_ptr<Loading> awaited{};  ///< Another's load that it has joined.
    // While it has `awaited`, these three are under the table's lock.
    bool is_waiting = false;
    std::list<Read*>::iterator among_waiters{};
    std::shared_ptr<Loading> answer{};  ///< A load whose outcome it may take.

    CachedValue to_verify{};  ///< What it hit, if it is to load all the same.
    std::uint64_t verified_generation = 0;

    bool done = false;
    CachedValue value{};
    Handle handle{};
};

/// The loads that are under way in one cache, and who waits for each. Every member is safe from any thread.
class LoadTable {
    struct alignas(64) Shard {
        BriefMutex mutex;
        Tick ticks = 0;
        std::list<Loading*> oldest_first;
        std::atomic<Epoch> oldest_epoch = last_moment.epoch;
        std::atomic<Instant> oldest_time = never;
        std::unordered_multimap<KeyHash, Loading*> by_hash;
        std::atomic<std::uint64_t> misses = 0;
        std::atomic<std::uint64_t> bypasses = 0;
    };

public:
    /// The loads of one key, which nothing else changes while this lives.
    class Locked {
    public:
        Locked(LoadTable& table, KeyHash hash) : table_(&table), shard_(&table.shard_of(hash)), lock_(shard_->mutex) {}

        /// Counts a read that found no entry.
        void arrive(Read& read);
        /// Of the loads of the read's key that `suits`, the last to begin.
        [[nodiscard]] Loading* newest(const Read& read, const std::function<bool(const Loading&)>& suits) const;
        void join(Read& read, Loading& loading);
        void leave(Read& read) noexcept;

        void add(Loading& loading, Instant now);
        /// Moves its start to now. Its loader must not have read anything.
        void begin(Loading& loading, Instant now) noexcept;
        /// Wakes its waiters, and those of other loads of its key whom it can answer.
        void remove(Loading& loading, bool has_outcome, Aftermath& aftermath) noexcept;

    private:
        void wake(Read& read, Loading* answer, Aftermath& aftermath) noexcept;

        LoadTable* table_;
        Shard* shard_;
        std::lock_guard<BriefMutex> lock_;
    };

    explicit LoadTable(const RecentChanges& changes) : changes_(&changes) {}

    /// When the oldest load was registered, or last_moment. It takes no lock.
    [[nodiscard]] Moment oldest() const;
    [[nodiscard]] std::uint64_t misses() const;
    [[nodiscard]] std::uint64_t bypasses() const;

private:
    Shard& shard_of(KeyHash hash) { return shards_[(hash >> 56) % shards_.size()]; }

    const RecentChanges* changes_;
    std::array<Shard, 16> shards_;
};

}  // namespace wipecast::detail
