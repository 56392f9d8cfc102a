#include "node/runtime/completer.hpp"

#include <exception>
#include <new>
#include <string>
#include <utility>

#include <wipecast/text.hpp>

#include "lib/os/clock.hpp"
#include "lib/os/thread.hpp"

namespace wipecast::detail {
namespace {

/// A final outcome never changes, so it is read without the NodeLock.
Receipt final_receipt(const Completion& completion) noexcept {
    try {
        return completion.outcome->receipt(completion.index);
    } catch (const std::bad_alloc&) {
        const ChunkOutcome& outcome = completion.outcome->latest();
        return {.state = outcome.state, .reached_log = outcome.accepted, .code = outcome.reason.code};
    }
}

}  // namespace

void Completer::start() {
    const std::lock_guard lock(mutex_);
    if (running_) return;
    thread_ = start_thread("wipecast-done", [self = shared_from_this()] { self->run(); });
    thread_id_ = thread_.get_id();
    running_ = true;
}

void Completer::post(Completions& completions) noexcept {
    {
        const std::lock_guard lock(mutex_);
        Completions& queue = muted_ ? muted_queue_ : queue_;
        queue.splice(queue.end(), completions);
    }
    changed_.notify_all();
}

void Completer::run() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return finishing_ || !queue_.empty(); });
        if (queue_.empty()) break;
        Completions taken = std::exchange(queue_, {});
        lock.unlock();
        for (; !taken.empty(); taken.pop_front()) call(taken.front().callback, final_receipt(taken.front()));
        lock.lock();
    }
    running_ = false;
    changed_.notify_all();
}

void Completer::call(const ReceiptHandler& callback, const Receipt& receipt) const noexcept {
    try {
        callback(receipt);
    } catch (const std::exception& error) {
        report_throw(error.what());
    } catch (...) {
        report_throw("an exception that is not a std::exception");
    }
}

void Completer::report_throw(const char* what) const noexcept {
    if (!report_) return;
    try {
        report_({.level = Diagnostic::Level::warning,
                 .message = "the on_done callback of a ticket threw: " + printable(what),
                 .code = Code::listener_failed});
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there is no memory to say it with.
    }
}

void Completer::mute() {
    const std::lock_guard lock(mutex_);
    muted_ = true;
}

bool Completer::finish(bool wait, std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
    wait = wait && thread_id_ != std::this_thread::get_id();
    if (wait && !changed_.wait_for(lock, bounded(timeout), [&] { return !running_; })) return false;
    std::thread thread = std::move(thread_);
    lock.unlock();
    if (thread.joinable()) wait ? thread.join() : thread.detach();
    return true;
}

}  // namespace wipecast::detail
