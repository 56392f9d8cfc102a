#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace wipecast::detail {

/// A lock for many short reads and few writes, which also counts. A reader takes one of several spin locks, picked by
/// its thread, so readers seldom write to the same cache line; a writer takes them all.
class ShardLock {
    struct alignas(64) Slot {
        std::atomic<bool> taken = false;
        std::atomic<std::uint64_t> count = 0;

        void take() {
            for (int spins = 0; taken.exchange(true, std::memory_order_acquire);) {
                while (taken.load(std::memory_order_relaxed)) {
                    if (++spins > 1000) std::this_thread::sleep_for(std::chrono::microseconds(1));
                }
            }
        }
        void release() { taken.store(false, std::memory_order_release); }
    };

public:
    class Reading {
    public:
        explicit Reading(ShardLock& lock) : slot_(&lock.slots_[own_slot()]) { slot_->take(); }
        ~Reading() { slot_->release(); }
        Reading(const Reading&) = delete;
        Reading& operator=(const Reading&) = delete;

        void count() const {
            slot_->count.store(slot_->count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        }

    private:
        Slot* slot_;
    };

    void lock() {
        for (Slot& slot : slots_) slot.take();
    }
    void unlock() {
        for (Slot& slot : slots_) slot.release();
    }
    [[nodiscard]] std::uint64_t count() const {
        std::uint64_t total = 0;
        for (const Slot& slot : slots_) total += slot.count.load(std::memory_order_relaxed);
        return total;
    }

private:
    static constexpr unsigned slot_count = 8;

    static unsigned own_slot() {
        static std::atomic<unsigned> threads = 0;
        thread_local unsigned slot = slot_count;
        if (slot == slot_count) slot = threads++ % slot_count;
        return slot;
    }

    std::array<Slot, slot_count> slots_;
};

}  // namespace wipecast::detail
