#include "node/cache/storage.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

namespace wipecast::detail {

namespace {

/// How many entries may be dropped under one hold of a lock, by a store and by an event.
constexpr std::size_t drops_for_a_store = 128;
constexpr std::size_t drops_for_an_event = 2048;

/// The policy works within a shard, and needs a few hundred entries to choose well.
std::size_t shards_for(Weight limits, std::size_t most) {
    const auto too_many = [&](std::size_t count) {
        return (limits.entries != 0 && limits.entries / count < 240) ||
               (limits.bytes != 0 && limits.bytes / count < (256 << 10));
    };
    while (most > 1 && too_many(most)) most /= 2;
    return most;
}

}  // namespace

/// Holds a shard's lock for writing, and keeps the books of what is dropped meanwhile.
class Storage::Change {
public:
    /// The values of what it drops go to `dropped`, unless that is null.
    Change(Shard& changed, Storage& storage, std::vector<CachedValue>* dropped)
        : shard(&changed), lock_(changed.lock), storage_(&storage), dropped_(dropped), counted_(changed.weight()) {}
    ~Change() {
        storage_->budget_.give_back(take_freed());
        shard->share.store(storage_->budget_.share_of(counted_), std::memory_order_relaxed);
        if (dropped_ == nullptr) return;
        // One more than its own, so that retired entries cannot pile up while the collector is held up.
        shard->for_each_table([&](Contents& table) { table.take_retired(drops_ + 1, *dropped_); });
        if (drops_ > 0 && shard->contents && (shard->draining || shard->contents->is_sparse())) {
            storage_->sparse_.store(true, std::memory_order_relaxed);
        }
    }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;

    /// What was dropped since the last call. The budget still counts it, for the caller to use or give back.
    Weight take_freed() {
        const Weight freed = counted_ - shard->weight();
        counted_ -= freed;
        drops_ += freed.entries;
        shard->evictions += freed.entries;
        return freed;
    }
    void note_stored(Weight weight) { counted_ += weight; }
    [[nodiscard]] std::size_t drops() const { return drops_; }

    Shard* shard;

private:
    std::lock_guard<ShardLock> lock_;
    Storage* storage_;
    std::vector<CachedValue>* dropped_;
    Weight counted_;
    std::size_t drops_ = 0;
};

Storage::Shard::~Shard() {
    while (cleared) cleared = std::move(cleared->next_cleared);
}

Weight Storage::Shard::weight() const {
    Weight sum;
    for_each_table([&](const Contents& table) { sum += table.weight(); });
    return sum;
}

std::size_t Storage::Shard::doomed() const {
    std::size_t sum = 0;
    for_each_table([&](const Contents& table) { sum += table.doomed(); });
    return sum;
}

bool Storage::Shard::has_garbage() const {
    return (contents && contents->has_garbage()) || (draining && draining->has_garbage());
}

void Storage::Shard::evict() const noexcept {
    Contents& table = draining && draining->weight().entries > 0 && contents->doomed() == 0 ? *draining : *contents;
    table.doomed() > 0 ? table.drop_doomed(1) : table.evict();
}

void Storage::Shard::compact(Garbage& garbage) noexcept {
    try {
        if (!draining) {
            if (!contents || contents->has_garbage() || !contents->is_sparse()) return;
            draining = std::exchange(contents, std::make_unique<Contents>((contents->number + 1) % table_numbers));
        }
        draining->move_to(*contents, drops_for_a_store);
    } catch (const std::bad_alloc&) {  // It goes on when the collector next runs.
        return;
    }
    if (draining->weight().entries == 0) garbage.cleared = std::move(draining);
}

std::uint64_t Storage::Shard::next_generation() noexcept {
    // A block at a time, so that stores do not meet on one counter. A forked child counts on from its parent's.
    constexpr std::uint64_t block = 1024;
    static std::atomic<std::uint64_t> given = 0;
    if (generation % block == 0) generation = given.fetch_add(block, std::memory_order_relaxed);
    return ++generation;
}

Storage::Storage(Weight limits)
    : shards_(shards_for(limits, max_shards)), shard_mask_(shards_.size() - 1), budget_(limits) {}

Handle Storage::handle_of(const Shard& shard, const Contents& table, Slot slot, std::uint64_t generation) const {
    const std::uint64_t place = std::uint64_t{slot} * max_shards + (&shard - shards_.data());
    return {.slot = std::uint64_t{table.number} << table_shift | place, .generation = generation};
}

CachedValue Storage::find(std::string_view key, KeyHash hash, Instant now, bool count_hit, Provenance& provenance) {
    Shard& shard = shard_of(hash);
    const ShardLock::Reading reading(shard.lock);
    if (!shard.contents) return nullptr;
    const bool is_to_move = shard.draining && shard.draining->find(key, hash) != no_slot;
    const Contents& table = is_to_move ? *shard.draining : *shard.contents;
    const Slot slot = table.find(key, hash);
    const Entry* entry = table.use(slot, now);
    if (entry == nullptr) return nullptr;
    if (provenance.wants_named) table.add_pairs_of(slot, provenance.named);
    provenance.expires = entry->expires;
    provenance.handle = handle_of(shard, table, slot, entry->generation);
    if (count_hit) reading.count();
    return entry->value;
}

bool Storage::holds(std::string_view key, KeyHash hash, std::uint64_t generation, Instant now) {
    Shard& shard = shard_of(hash);
    const ShardLock::Reading reading(shard.lock);
    bool held = false;
    shard.for_each_table([&](const Contents& table) {
        const Entry* entry = table.use(table.find(key, hash), now);
        held = held || (entry != nullptr && entry->generation == generation);
    });
    return held;
}

Handle Storage::store(const NewEntry& entry, const std::function<bool()>& is_current, Instant now,
                      std::vector<CachedValue>& dropped) noexcept {
    const Weight needed{1, entry.bytes()};
    if (!budget_.could_hold(needed)) return {};
    if (now >= next_expiry_.load(std::memory_order_relaxed)) drop_expired(now, dropped);
    Shard& shard = shard_of(entry.hash);
    // Before `is_current`, so that an eviction which that does not see will visit this shard.
    if (!entry.named.empty() && !shard.has_dependents) shard.has_dependents = true;
    // A shard evicts its own entries unless it has clearly less than its share.
    const double least_share = 0.875 / static_cast<double>(shards_.size());
    Weight room;
    Handle handle;
    try {
        do {
            Change change(shard, *this, &dropped);
            if (!is_current()) break;
            if (!shard.contents) shard.contents = std::make_unique<Contents>();
            Contents& contents = *shard.contents;
            shard.for_each_table([&](Contents& table) {
                if (const Slot old = table.find(entry.key, entry.hash); old != no_slot) table.drop(old);
            });
            if (entry.expires != never) contents.drop_expired(now, 2);
            if (!make_room(change, room, needed, least_share)) continue;
            const Slot slot = contents.insert(entry, shard.next_generation());
            handle = handle_of(shard, contents, slot, shard.generation);
            change.note_stored(needed);
            room -= needed;
            expect_expiry(entry.expires);
        } while (handle.generation == 0 && make_room_elsewhere(room, needed, dropped));
    } catch (const std::bad_alloc&) {  // The callers get the value all the same.
    }
    budget_.give_back(room);
    return handle;
}

bool Storage::make_room(Change& change, Weight& room, Weight needed, double least_share) {
    while (!budget_.take(room += change.take_freed(), needed)) {
        const Weight held = change.shard->weight();
        if (held.entries == 0 || budget_.share_of(held) < least_share || change.drops() >= drops_for_a_store) {
            return false;
        }
        change.shard->evict();
    }
    return true;
}

bool Storage::make_room_elsewhere(Weight& room, Weight needed, std::vector<CachedValue>& dropped) {
    const auto share = [](const Shard& shard) { return shard.share.load(std::memory_order_relaxed); };
    Shard& heaviest = *std::ranges::max_element(shards_, {}, share);
    Change change(heaviest, *this, &dropped);
    // A large value takes a little from each shard, and does not empty one. With nothing left to drop, other stores
    // hold the room, and this one gives up.
    return make_room(change, room, needed, share(heaviest) * 0.875) || change.drops() > 0;
}

void Storage::drop_expired(Instant now, std::vector<CachedValue>& dropped) {
    if (next_expiry_.exchange(never) == never) return;
    for (Shard& shard : shards_) {
        const Change change(shard, *this, &dropped);
        shard.for_each_table([&](Contents& table) {
            expect_expiry(std::max(table.drop_expired(now, drops_for_a_store), now + Millis(10)));
        });
    }
}

void Storage::expect_expiry(Instant when) {
    Instant expected = next_expiry_.load(std::memory_order_relaxed);
    while (when < expected && !next_expiry_.compare_exchange_weak(expected, when)) {
    }
}

void Storage::prefetch_for_drops(std::span<const KeyHash> hashes) noexcept {
    for (const bool first : {true, false}) {
        for (const KeyHash hash : hashes) {
            Shard& shard = shard_of(hash);
            const ShardLock::Reading reading(shard.lock);
            if (shard.contents) shard.contents->prefetch_for_drop(hash, first);
        }
    }
}

bool Storage::drop_key(KeyHash hash, std::vector<CachedValue>* dropped) noexcept {
    Shard& shard = shard_of(hash);
    {
        // Most events are for keys that are not here. A store waits for a reader too, and then sees the eviction.
        const ShardLock::Reading reading(shard.lock);
        bool held = false;
        shard.for_each_table([&](const Contents& table) { held = held || table.may_hold(hash); });
        if (!held) return false;
    }
    const Change change(shard, *this, dropped);
    shard.for_each_table([&](Contents& table) { table.drop_key(hash); });
    return dropped == nullptr && shard.has_garbage();
}

bool Storage::drop_dependents(std::span<const PairHash> pairs) noexcept {
    bool left_garbage = false;
    for (Shard& shard : shards_) {
        if (!shard.has_dependents) continue;
        const Change change(shard, *this, nullptr);
        std::size_t allowance = drops_for_an_event;
        shard.for_each_table([&](Contents& table) {
            for (const PairHash pair : pairs) table.drop_dependents(pair, allowance);
        });
        left_garbage = left_garbage || shard.has_garbage();
    }
    return left_garbage;
}

bool Storage::drop_all() noexcept {
    bool left_garbage = false;
    for (Shard& shard : shards_) {
        const Change change(shard, *this, nullptr);
        for (std::unique_ptr<Contents>* table : {&shard.contents, &shard.draining}) {
            if (!*table) continue;
            (*table)->next_cleared = std::move(shard.cleared);
            shard.cleared = std::move(*table);
            left_garbage = true;
        }
    }
    return left_garbage;
}

bool Storage::collect(Garbage& garbage) noexcept {
    for (std::size_t tries = 0; tries < shards_.size(); ++tries) {
        Shard& shard = shards_[next_to_collect_++ & shard_mask_];
        const Change change(shard, *this, nullptr);
        if (shard.cleared) {
            garbage.cleared = std::exchange(shard.cleared, std::move(shard.cleared->next_cleared));
            return true;
        }
        const auto take_garbage = [&](Contents& table) {
            table.drop_doomed(drops_for_a_store);
            table.take_retired(drops_for_a_store, garbage.values);
        };
        if (shard.contents) take_garbage(*shard.contents);
        shard.compact(garbage);
        if (shard.draining) take_garbage(*shard.draining);
        if (!garbage.values.empty() || garbage.cleared) return true;
    }
    return false;
}

Storage::Totals Storage::totals(Tally tally) {
    std::array<std::unique_lock<ShardLock>, max_shards> locks;
    Totals totals;
    for (std::size_t index = 0; index < shards_.size(); ++index) {
        Shard& shard = shards_[index];
        std::optional<ShardLock::Reading> reading;
        if (tally == Tally::at_once) {
            locks[index] = std::unique_lock(shard.lock);
        } else {
            reading.emplace(shard.lock);
        }
        const Weight held = shard.weight();
        const std::uint64_t doomed = std::min<std::uint64_t>(shard.doomed(), held.entries);
        totals.hits += shard.lock.count();
        totals.evictions += shard.evictions;
        totals.held += {held.entries - doomed, held.bytes};
    }
    return totals;
}

}  // namespace wipecast::detail
