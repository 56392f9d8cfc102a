#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>

#include <wipecast/options.hpp>

#include "node/runtime/completer.hpp"

namespace wipecast::detail {

/// Runs the callbacks of Options on a thread of its own, which exists only if there are any.
class Notifier {
public:
    using Notice = std::variant<Diagnostic, Failure, Freshness>;

    /// It takes the reports of `completer`, and finishes it too.
    Notifier(const Options& options, std::shared_ptr<Completer> completer);
    ~Notifier() { finish(); }
    Notifier(const Notifier&) = delete;
    Notifier& operator=(const Notifier&) = delete;

    /// Never waits. If a callback is stuck and thousands are queued, the oldest is dropped.
    void post(Notice notice);
    /// Returns when all that was posted has run; from inside a callback, at once. Later notices are dropped.
    /// False if a callback is still running after `timeout`.
    bool finish(std::chrono::milliseconds timeout = std::chrono::milliseconds::max());
    /// Begins no more callbacks, of Options or of tickets.
    void mute();

private:
    struct Queue;
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Completer> completer_;
};

}  // namespace wipecast::detail
