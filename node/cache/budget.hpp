#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "node/cache/entry.hpp"

namespace wipecast::detail {

/// The limits that a cache's shards share. Room is taken before an entry is stored, so a limit is never passed.
/// A store that frees as much as it needs writes nothing here, which keeps threads out of each other's way.
class Budget {
public:
    /// Zero is no limit.
    explicit Budget(Weight limits) : entries_{.limit = limits.entries}, bytes_{.limit = limits.bytes} {}

    [[nodiscard]] bool could_hold(Weight weight) const { return bytes_.limit == 0 || weight.bytes <= bytes_.limit; }
    /// Raises `held` towards `needed` with what is free. True if it is enough.
    bool take(Weight& held, Weight needed) {
        return entries_.take(held.entries, needed.entries) && bytes_.take(held.bytes, needed.bytes);
    }
    void give_back(Weight weight) {
        entries_.give_back(weight.entries);
        bytes_.give_back(weight.bytes);
    }
    /// The part of the whole that `weight` is, by the limit that it comes nearer to.
    [[nodiscard]] double share_of(Weight weight) const {
        return std::max(entries_.share_of(weight.entries), bytes_.share_of(weight.bytes));
    }

private:
    struct Account {
        std::uint64_t limit = 0;
        std::atomic<std::uint64_t> used = 0;

        bool take(std::uint64_t& held, std::uint64_t needed) {
            if (held >= needed) return true;
            if (limit != 0) {
                std::uint64_t before = used.load(std::memory_order_relaxed);
                do {
                    if (needed - held > limit - before) return false;
                } while (!used.compare_exchange_weak(before, before + (needed - held), std::memory_order_relaxed));
            }
            held = needed;
            return true;
        }
        void give_back(std::uint64_t amount) {
            if (limit != 0 && amount != 0) used.fetch_sub(amount, std::memory_order_relaxed);
        }
        [[nodiscard]] double share_of(std::uint64_t amount) const {
            return limit == 0 ? 0 : static_cast<double>(amount) / static_cast<double>(limit);
        }
    };

    Account entries_;
    Account bytes_;
};

}  // namespace wipecast::detail
