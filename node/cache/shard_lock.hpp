#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace wipecast::detail {

/// A mutex that is held for less time than it takes to sleep and wake, so a thread tries for a while first.
class BriefMutex {
public:
    void lock() {
        for (int tries = 0; tries < 200; ++tries) {
            if (!held_.load(std::memory_order_relaxed) && mutex_.try_lock()) return note(true);
        }
        mutex_.lock();
        note(true);
    }
    void unlock() {
        note(false);
        mutex_.unlock();
    }

private:
    void note(bool held) { held_.store(held, std::memory_order_relaxed); }

    std::mutex mutex_;
    std::atomic<bool> held_ = false;  ///< A hint, which spares the holder's cache line the writes of `try_lock`.
};

/// A lock for many short reads and fewer writes, which also counts hits. A reader takes one of several seats, picked by
/// its thread, and writes to no other cache line. A writer raises a flag, and waits for the seats to empty.
class ShardLock {
    struct alignas(64) Seat {
        std::atomic<bool> taken = false;
        std::atomic<std::uint64_t> count = 0;
    };

public:
    class Reading {
    public:
        explicit Reading(ShardLock& lock) : lock_(&lock), seat_(&lock.seats_[own_seat()]) {
            if (seat_->taken.exchange(true)) [[unlikely]] {
                queue_with_writers();
            } else if (lock.writing_.load()) [[unlikely]] {
                seat_->taken.store(false, std::memory_order_release);
                queue_with_writers();
            }
        }
        ~Reading() {
            seat_ != &lock_->writers_seat_ ? seat_->taken.store(false, std::memory_order_release)
                                           : lock_->mutex_.unlock();
        }
        Reading(const Reading&) = delete;
        Reading& operator=(const Reading&) = delete;

        void count() const {
            seat_->count.store(seat_->count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        }

    private:
        [[gnu::noinline]] void queue_with_writers() {
            // If another thread shares our seat, the next may be free.
            own_seat() = (own_seat() + (lock_->writing_.load() ? 0 : 1)) % seat_count;
            lock_->mutex_.lock();
            seat_ = &lock_->writers_seat_;
        }

        ShardLock* lock_;
        Seat* seat_;
    };

    void lock() {
        mutex_.lock();
        writing_.store(true);
        for (const Seat& seat : seats_) {
            for (int spins = 0; seat.taken.load(); ++spins) {
                // The reader has lost its processor.
                if (spins > 1000) std::this_thread::sleep_for(std::chrono::microseconds(1));
            }
        }
    }
    void unlock() {
        writing_.store(false, std::memory_order_release);
        mutex_.unlock();
    }
    [[nodiscard]] std::uint64_t count() const {
        std::uint64_t total = writers_seat_.count.load(std::memory_order_relaxed);
        for (const Seat& seat : seats_) total += seat.count.load(std::memory_order_relaxed);
        return total;
    }

private:
    static constexpr unsigned seat_count = 8;

    static unsigned& own_seat() {
        static std::atomic<unsigned> threads = 0;
        thread_local unsigned seat = seat_count;
        if (seat == seat_count) seat = threads++ % seat_count;
        return seat;
    }

    std::array<Seat, seat_count> seats_;
    Seat writers_seat_;  ///< Counts for readers that hold the mutex.
    BriefMutex mutex_;
    std::atomic<bool> writing_ = false;
};

}  // namespace wipecast::detail
