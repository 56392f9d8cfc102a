#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <wipecast/load.hpp>

#include "lib/containers/pool.hpp"
#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// A short key in place, or the address and length of a longer one.
class StoredKey {
public:
    StoredKey() = default;
    ~StoredKey() { clear(); }
    StoredKey(const StoredKey&) = delete;
    StoredKey& operator=(const StoredKey&) = delete;

    /// What a key takes beside its entry, with the allocator's share.
    static constexpr std::size_t extra_bytes(std::size_t size) { return size > room ? size + 16 : 0; }

    [[nodiscard]] std::string_view view() const {
        if (size_ <= room) return {bytes_.data(), size_};
        std::string_view far;
        std::memcpy(static_cast<void*>(&far), bytes_.data(), sizeof(std::string_view));
        return far;
    }
    /// A short key is compared in line, as a call of memcmp shows in the time of a hit.
    [[nodiscard]] bool equals(std::string_view key) const {
        if (size_ > room || size_ < sizeof(std::uint64_t)) return view() == key;
        if (key.size() != size_) return false;
        const auto same_at = [&](std::size_t at) {
            return std::memcmp(&bytes_[at], &key[at], sizeof(std::uint64_t)) == 0;
        };
        const std::size_t last = size_ - sizeof(std::uint64_t);
        return same_at(0) && same_at(last / 2) && same_at(last);
    }
    /// It must be empty.
    void assign(std::string_view key) {
        if (key.size() <= room) {
            size_ = static_cast<std::uint8_t>(key.copy(bytes_.data(), room));
            return;
        }
        char* const copy = new char[key.size()];
        const std::string_view far(copy, key.copy(copy, key.size()));
        std::memcpy(bytes_.data(), &far, sizeof(std::string_view));
        size_ = room + 1;
    }
    void clear() noexcept {
        if (size_ > room) delete[] view().data();
        size_ = 0;
    }

private:
    static constexpr std::size_t room = 22;

    std::uint8_t size_ = 0;
    std::array<char, room> bytes_{};
};

/// All that a hit reads, in one cache line.
struct alignas(64) Entry {
    static constexpr std::uint8_t max_uses = 3;

    CachedValue value;
    Instant expires;
    std::uint64_t generation = 0;  ///< 0 once dropped. With the slot, it never names two entries.
    std::uint32_t hash = 0;
    Slot chain = no_slot;
    mutable std::atomic<std::uint8_t> uses = 0;  ///< Readers may race to raise it, which loses only a use.
    StoredKey key;

    void note_use() const {
        const std::uint8_t before = uses.load(std::memory_order_relaxed);
        if (before < max_uses) uses.store(before + 1, std::memory_order_relaxed);
    }
};
static_assert(sizeof(Entry) == 64);

/// The rest of an entry, in the same slot of another array.
struct EntryDetails {
    std::uint64_t bytes = 0;
    Slot older = no_slot;
    Slot newer = no_slot;
    Slot first_link = no_slot;  ///< In Dependents.
    bool in_main = false;
};

struct EntryTable {
    HashedPool<Entry> entries;
    PagedArray<EntryDetails> details;
    PagedArray<const char*> addresses;  ///< Of the values, so that a hit can fetch an entry and its value side by side.
};

/// What counts against a cache's limits.
struct Weight {
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;

    Weight& operator+=(Weight other) { return *this = {entries + other.entries, bytes + other.bytes}; }
    Weight& operator-=(Weight other) { return *this = {entries - other.entries, bytes - other.bytes}; }
    friend Weight operator-(Weight left, Weight right) { return left -= right; }
};

}  // namespace wipecast::detail
