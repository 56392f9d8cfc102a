#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include <wipecast/load.hpp>

namespace wipecast::detail {

/// A list, so that callbacks change hands without an allocation that could fail and lose them.
using Callbacks = std::list<std::function<void()>>;

/// The user's code that a call of the cache leaves for its caller to run, once no lock is held.
struct Aftermath {
    Callbacks callbacks;
    std::vector<CachedValue> dropped;
};

/// Tells a lookup that waits to take its next step.
class Signal {
public:
    void raise(Aftermath& aftermath) noexcept {
        const std::lock_guard lock(mutex_);
        raised_ = true;
        aftermath.callbacks.splice(aftermath.callbacks.end(), callbacks_);
        changed_.notify_one();
    }
    void lower() {
        const std::lock_guard lock(mutex_);
        raised_ = false;
    }
    /// Keeps the callbacks for `raise`, unless it is raised already.
    void keep(Callbacks& callbacks) {
        const std::lock_guard lock(mutex_);
        if (!raised_) callbacks_.splice(callbacks_.end(), callbacks);
    }
    void wait() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return raised_; });
    }
    [[nodiscard]] bool wait_for(std::chrono::nanoseconds timeout) {
        std::unique_lock lock(mutex_);
        return changed_.wait_for(lock, timeout, [&] { return raised_; });
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool raised_ = false;
    Callbacks callbacks_;
};

}  // namespace wipecast::detail
