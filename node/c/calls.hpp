#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "node/c/queue.hpp"

namespace wipecast::detail {

/// Where the dispatch thread waits while the host runs a listener. Safe from any thread.
class Calls {
public:
    /// One registration of a host's listener.
    struct Callee {
        wipecast_tag tag = 0;
        std::atomic<bool> cancelled = false;
    };

    explicit Calls(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

    /// Posts the notice, and returns when its call has ended. Throws if the listener failed, or the node is closing.
    void make(const Callee& callee, Notices notice);
    void end(std::uint64_t number, std::optional<std::string> failure) noexcept;
    /// Has the dispatch thread run `work`, which may not throw, inside that call. False if the call has ended.
    [[nodiscard]] bool run_inside(std::uint64_t number, std::function<void()> work);
    /// Ends its calls, now and later, as if they were done: what it held no longer counts.
    void cancel(Callee& callee) noexcept;
    /// Fails every call, now and later.
    void close() noexcept;

private:
    struct Call {
        std::uint64_t number = 0;
        bool ended = false;
        std::optional<std::string> failure{};
        std::deque<std::function<void()>> work{};
    };
    [[nodiscard]] Call* find(std::uint64_t number) const;

    std::shared_ptr<Queue> queue_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Call*> open_;  ///< More than one only while a listener notifies.
    std::uint64_t made_ = 0;
    bool closed_ = false;
};

}  // namespace wipecast::detail
