#include "node/cache/contents.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace wipecast::detail {

std::uint64_t NewEntry::bytes() const {
    // Up to two buckets and a ghost, then the shared_ptr's counts and the allocator's header.
    constexpr std::uint64_t own = sizeof(Entry) + sizeof(EntryDetails) + sizeof(void*) + 3 * sizeof(Slot) + 32;
    constexpr std::uint64_t beyond_any_memory = std::uint64_t{1} << 48;
    return std::min(value_bytes, beyond_any_memory) + own + StoredKey::extra_bytes(key.size()) +
           named.size() * Dependents::bytes_each;
}

Slot Contents::insert(const NewEntry& entry, std::uint64_t generation) {
    table_.entries.reserve(1);
    table_.details.grow_to(table_.entries.capacity());
    table_.addresses.grow_to(table_.entries.capacity());
    dependents_.reserve(entry.named.size());
    const Slot slot = table_.entries.take();
    Entry& stored = table_.entries[slot];
    try {
        stored.key.assign(entry.key);
    } catch (const std::bad_alloc&) {
        table_.entries.give_back(slot);
        throw;
    }
    stored.value = entry.value;
    table_.addresses[slot] = static_cast<const char*>(entry.value.get());
    stored.expires = entry.expires;
    stored.generation = generation;
    stored.hash = static_cast<std::uint32_t>(entry.hash);
    table_.entries.list(slot);
    table_.details[slot] = {.bytes = entry.bytes(), .first_link = dependents_.link(slot, entry.named)};
    policy_.add(slot);
    return slot;
}

void Contents::evict() noexcept {
    try {
        policy_.size_ghosts();
    } catch (const std::bad_alloc&) {  // The policy works with fewer.
    }
    retire(policy_.evict());
}

void Contents::drop(Slot slot) noexcept {
    policy_.remove(slot);
    retire(slot);
}

void Contents::retire(Slot slot) noexcept {
    dependents_.unlink(table_.details[slot].first_link);
    table_.entries.unlist(slot);
    table_.entries[slot].generation = 0;
    table_.entries[slot].chain = std::exchange(retired_, slot);
}

void Contents::drop_key(KeyHash hash) noexcept {
    const auto short_hash = static_cast<std::uint32_t>(hash);
    for (Slot slot = table_.entries.find(short_hash); slot != no_slot; slot = table_.entries.find(short_hash)) {
        drop(slot);
    }
}

void Contents::drop_dependents(PairHash pair, std::size_t& allowance) noexcept {
    const Slot tag = dependents_.tag_of(pair);
    if (tag == no_slot) return;
    const std::size_t count = dependents_.count(tag);
    if (count > allowance) {
        dependents_.doom(tag);
        return;
    }
    allowance -= count;
    for (std::size_t left = count; left > 0; --left) drop(dependents_.any_entry(tag));
}

void Contents::drop_doomed(std::size_t most) noexcept {
    for (Slot slot = dependents_.next_doomed(); slot != no_slot && most > 0; slot = dependents_.next_doomed(), --most) {
        drop(slot);
    }
}

Instant Contents::drop_expired(Instant now, std::size_t most) noexcept {
    const auto expiry = [&](Slot slot) { return slot == no_slot ? never : table_.entries[slot].expires; };
    for (;; --most) {
        const Slot first = std::ranges::min(policy_.oldest(), {}, expiry);
        if (expiry(first) > now || most == 0) return expiry(first);
        drop(first);
    }
}

void Contents::take_retired(std::size_t most, std::vector<CachedValue>& values) noexcept {
    for (; most > 0 && retired_ != no_slot; --most) {
        Entry& entry = table_.entries[retired_];
        try {
            values.push_back(std::move(entry.value));
        } catch (const std::bad_alloc&) {
            return;
        }
        entry.key.clear();
        table_.entries.give_back(std::exchange(retired_, entry.chain));
    }
}

void Contents::move_to(Contents& other, std::size_t most) {
    std::vector<PairHash> named;
    for (; most > 0 && weight().entries > 0; --most) {
        const Slot slot = std::ranges::min(policy_.oldest());
        Entry& entry = table_.entries[slot];
        const EntryDetails& details = table_.details[slot];
        // The other table does not know which tags are doomed.
        if (!dependents_.is_doomed(details.first_link)) {
            named.clear();
            add_pairs_of(slot, named);
            NewEntry moved{entry.key.view(), entry.hash, entry.value, named, entry.expires};
            moved.value_bytes = details.bytes - moved.bytes();
            other.policy_.restore(other.insert(moved, entry.generation), details.in_main, entry.uses);
            entry.value = nullptr;
        }
        drop(slot);
    }
}

bool Contents::is_sparse() const {
    constexpr std::size_t each = sizeof(Entry) + sizeof(EntryDetails) + sizeof(void*);
    constexpr std::size_t negligible = std::size_t{32} << 10;
    const std::size_t used = table_.entries.taken() * each + dependents_.bytes_used();
    return table_.entries.capacity() * each + dependents_.bytes_reserved() > 2 * used + negligible;
}

}  // namespace wipecast::detail
