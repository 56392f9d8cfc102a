#include "node/cache/eviction_policy.hpp"

#include <utility>

namespace wipecast::detail {

namespace {

/// The small queue is a tenth of the whole.
constexpr std::uint64_t small_share = 10;
/// If every entry is in use, we stop sparing them after this many, since a lock is held.
constexpr int max_spared = 1024;

}  // namespace

void EvictionPolicy::size_ghosts() {
    const std::size_t wanted = weight().entries;
    if (wanted <= ghosts_.size() + ghosts_.size() / 4) return;
    for (const std::uint32_t hash : std::exchange(ghosts_, std::vector<std::uint32_t>(wanted))) ghost_of(hash) = hash;
}

void EvictionPolicy::add(Slot slot) noexcept {
    const std::uint32_t hash = table_->entries[slot].hash;
    const bool is_back = !ghosts_.empty() && ghost_of(hash) == hash;
    if (is_back) ghost_of(hash) = 0;
    table_->entries[slot].uses.store(0, std::memory_order_relaxed);
    push(slot, is_back);
}

void EvictionPolicy::restore(Slot slot, bool in_main, std::uint8_t uses) noexcept {
    unlink(slot);
    push(slot, in_main);
    table_->entries[slot].uses.store(uses, std::memory_order_relaxed);
}

void EvictionPolicy::remove(Slot slot) noexcept {
    // A key that is often read is no less so for having changed.
    if (table_->details[slot].in_main) remember(slot);
    unlink(slot);
}

Slot EvictionPolicy::evict() noexcept {
    const Weight whole = weight();
    for (int spared = 0;; ++spared) {
        const bool from_small = small_.weight.entries * small_share >= whole.entries ||
                                (small_.oldest != no_slot && small_.weight.bytes >= whole.bytes / small_share);
        const Slot slot = from_small ? small_.oldest : main_.oldest;
        std::atomic<std::uint8_t>& uses = table_->entries[slot].uses;
        const std::uint8_t used = uses.load(std::memory_order_relaxed);
        unlink(slot);
        if (used == 0 || spared == max_spared) {
            if (from_small) remember(slot);
            return slot;
        }
        uses.store(from_small ? 0 : used - 1, std::memory_order_relaxed);
        push(slot, true);
    }
}

void EvictionPolicy::remember(Slot slot) noexcept {
    const std::uint32_t hash = table_->entries[slot].hash;
    if (!ghosts_.empty()) ghost_of(hash) = hash;
}

void EvictionPolicy::push(Slot slot, bool in_main) noexcept {
    Queue& queue = in_main ? main_ : small_;
    EntryDetails& details = table_->details[slot];
    details.in_main = in_main;
    details.newer = no_slot;
    details.older = std::exchange(queue.newest, slot);
    (details.older == no_slot ? queue.oldest : table_->details[details.older].newer) = slot;
    queue.weight += {1, details.bytes};
}

void EvictionPolicy::unlink(Slot slot) noexcept {
    const EntryDetails& details = table_->details[slot];
    Queue& queue = details.in_main ? main_ : small_;
    (details.older == no_slot ? queue.oldest : table_->details[details.older].newer) = details.newer;
    (details.newer == no_slot ? queue.newest : table_->details[details.newer].older) = details.older;
    queue.weight -= {1, details.bytes};
}

}  // namespace wipecast::detail
