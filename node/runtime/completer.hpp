#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include <wipecast/diagnostic.hpp>

#include "node/core/chunk_outcome.hpp"

namespace wipecast::detail {

/// Runs the callbacks of Ticket::on_done on a thread of its own, which exists only once there has been one.
/// Its queue has no limit and allocates nothing, so none is ever dropped. Threads: any.
class Completer : public std::enable_shared_from_this<Completer> {
public:
    /// Says where to report a callback that throws. Call it before any other member.
    void report_to(DiagnosticHandler report) { report_ = std::move(report); }

    /// Starts the thread, unless it runs already. Throws Unavailable.
    void start();
    /// Takes completions whose outcomes are final. The thread has been started.
    void post(Completions& completions) noexcept;
    /// Calls a callback on this thread, and reports what it throws.
    void call(const ReceiptHandler& callback, const Receipt& receipt) const noexcept;
    /// Ends the thread once all that was posted has run. With `wait` it returns only then, unless inside a callback.
    /// False if that wait outlasts `timeout`.
    bool finish(bool wait, std::chrono::milliseconds timeout);
    /// Neither calls nor destroys what is posted from now on, because the program's globals have gone.
    void mute();

private:
    void run();
    void report_throw(const char* what) const noexcept;

    DiagnosticHandler report_;
    std::mutex mutex_;
    std::condition_variable changed_;
    Completions queue_;
    Completions muted_queue_;
    bool muted_ = false;
    bool finishing_ = false;
    bool running_ = false;
    std::thread thread_;
    std::thread::id thread_id_;
};

}  // namespace wipecast::detail
