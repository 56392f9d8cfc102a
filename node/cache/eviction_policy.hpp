#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "node/cache/entry.hpp"

namespace wipecast::detail {

/// S3-FIFO (Yang and others, SOSP 2023). A new entry waits in a small queue, and moves to the main one only if it is
/// used there, so a scan passes through without harm. A key that comes back soon after it left skips the small queue.
/// A hit moves nothing.
class EvictionPolicy {
public:
    explicit EvictionPolicy(EntryTable& table) : table_(&table) {}

    /// Makes room to remember as many keys as there are entries. Without it none is remembered.
    void size_ghosts();
    void add(Slot slot) noexcept;
    /// Gives an entry that was just added the standing that it had in another table.
    void restore(Slot slot, bool in_main, std::uint8_t uses) noexcept;
    /// For an entry that was invalidated or has expired.
    void remove(Slot slot) noexcept;
    /// Picks the entry that is to go, and removes it. There must be one.
    Slot evict() noexcept;

    /// The front of each queue, or no_slot.
    [[nodiscard]] std::array<Slot, 2> oldest() const { return {small_.oldest, main_.oldest}; }
    [[nodiscard]] Weight weight() const { return Weight(small_.weight) += main_.weight; }

private:
    struct Queue {
        Slot oldest = no_slot;
        Slot newest = no_slot;
        Weight weight;
    };

    void push(Slot slot, bool in_main) noexcept;
    void unlink(Slot slot) noexcept;
    void remember(Slot slot) noexcept;
    std::uint32_t& ghost_of(std::uint32_t hash) { return ghosts_[(std::uint64_t{hash} * ghosts_.size()) >> 32]; }

    EntryTable* table_;
    Queue small_;
    Queue main_;
    std::vector<std::uint32_t> ghosts_;  ///< Hashes of keys that left. Each overwrites whichever had its place.
};

}  // namespace wipecast::detail
