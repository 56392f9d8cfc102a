#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace wipecast::detail {

/// Waits in the host's place, on one thread that runs only while there is something to wait for. Safe from any thread.
class WaitingThread : public std::enable_shared_from_this<WaitingThread> {
public:
    /// It returns false to be called again after the others, and may not throw. Only the first of a round may wait
    /// and return false, so that a round is no longer for having many.
    using Waiter = std::function<bool(bool is_first)>;

    /// Throws Unavailable if the thread cannot start.
    void add(Waiter waiter);

private:
    void run();

    std::mutex mutex_;
    std::list<Waiter> added_;
    bool running_ = false;
};

}  // namespace wipecast::detail
