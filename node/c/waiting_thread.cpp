#include "node/c/waiting_thread.hpp"

#include <utility>

#include "lib/os/thread.hpp"

namespace wipecast::detail {

void WaitingThread::add(Waiter waiter) {
    const std::lock_guard lock(mutex_);
    if (!running_) start_thread("wipecast-wait", [self = shared_from_this()] { self->run(); }).detach();
    running_ = true;
    added_.push_back(std::move(waiter));
}

void WaitingThread::run() {
    std::list<Waiter> round;
    while (true) {
        {
            const std::lock_guard lock(mutex_);
            round.splice(round.end(), added_);
            running_ = !round.empty();
            if (!running_) return;
        }
        bool is_first = true;
        round.remove_if([&](const Waiter& waiter) { return waiter(std::exchange(is_first, false)); });
    }
}

}  // namespace wipecast::detail
