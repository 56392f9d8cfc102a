#include "node/runtime/collector.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "lib/os/thread.hpp"

namespace wipecast::detail {

struct Collector::State {
    /// It lets work gather for this long, or else it would wake for every event.
    static constexpr Millis pause{50};

    std::mutex mutex;
    std::condition_variable changed;
    std::vector<CacheCore*> caches;
    const CacheCore* collecting = nullptr;
    std::atomic<bool> has_work = false;
    bool stopping = false;
    std::thread thread;

    void run() {
        std::unique_lock lock(mutex);
        while (true) {
            changed.wait(lock, [&] { return has_work || stopping; });
            if (changed.wait_for(lock, pause, [&] { return stopping; })) return;
            has_work = false;
            while (!stopping && collect_from_each(lock)) {
            }
        }
    }

    bool collect_from_each(std::unique_lock<std::mutex>& lock) {
        bool found = false;
        for (std::size_t index = 0; index < caches.size(); ++index) {  // NOLINT(modernize-loop-convert): it may change.
            Garbage garbage;
            if (!caches[index]->collect(garbage)) continue;
            found = true;
            collecting = caches[index];
            lock.unlock();
            garbage = {};
            lock.lock();
            collecting = nullptr;
            changed.notify_all();
        }
        return found;
    }
};

Collector::Collector() : state_(std::make_shared<State>()) {}

Collector::~Collector() {
    std::unique_lock lock(state_->mutex);
    state_->stopping = true;
    state_->changed.notify_all();
    std::thread thread = std::move(state_->thread);
    lock.unlock();
    if (thread.joinable()) thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

void Collector::add(CacheCore& cache) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->thread.joinable()) state_->thread = start_thread("wipecast-free", [state = state_] { state->run(); });
    state_->caches.push_back(&cache);
}

void Collector::remove(CacheCore& cache) noexcept {
    std::unique_lock lock(state_->mutex);
    std::erase(state_->caches, &cache);
    if (state_->thread.get_id() == std::this_thread::get_id()) return;
    state_->changed.wait(lock, [&] { return state_->collecting != &cache; });
}

void Collector::wake() noexcept {
    if (state_->has_work || state_->has_work.exchange(true)) return;
    const std::lock_guard lock(state_->mutex);
    state_->changed.notify_all();
}

}  // namespace wipecast::detail
