#include "node/runtime/notifier.hpp"

#include "lib/os/clock.hpp"
#include "lib/os/thread.hpp"

namespace wipecast::detail {

struct Notifier::Queue {
    static constexpr std::size_t max_notices = 4096;

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Notice> notices;
    bool finishing = false;
    bool finished = false;
    std::thread thread;
    std::thread::id thread_id;

    void post(Notice notice) {
        const std::lock_guard lock(mutex);
        if (finishing) return;
        if (notices.size() == max_notices) notices.pop_front();
        notices.push_back(std::move(notice));
        changed.notify_all();
    }

    void run(const Options& callbacks) {
        std::unique_lock lock(mutex);
        while (true) {
            changed.wait(lock, [&] { return finishing || !notices.empty(); });
            if (notices.empty()) break;
            const Notice notice = std::move(notices.front());
            notices.pop_front();
            lock.unlock();
            if (const auto* diagnostic = std::get_if<Diagnostic>(&notice))
                call_quietly(callbacks.on_diagnostic, *diagnostic);
            if (const auto* failure = std::get_if<Failure>(&notice)) call_quietly(callbacks.on_failure, *failure);
            if (const auto* freshness = std::get_if<Freshness>(&notice))
                call_quietly(callbacks.on_freshness, *freshness);
            lock.lock();
        }
        finished = true;
        changed.notify_all();
    }
};

Notifier::Notifier(const Options& options, std::shared_ptr<Completer> completer) : completer_(std::move(completer)) {
    if (!options.on_diagnostic && !options.on_failure && !options.on_freshness) return;
    queue_ = std::make_shared<Queue>();
    completer_->report_to([queue = queue_](const Diagnostic& diagnostic) { queue->post(diagnostic); });
    Options callbacks{
        .on_failure = options.on_failure, .on_freshness = options.on_freshness, .on_diagnostic = options.on_diagnostic};
    queue_->thread = start_thread("wipecast-notify", [queue = queue_, callbacks] { queue->run(callbacks); });
    queue_->thread_id = queue_->thread.get_id();
}

void Notifier::post(Notice notice) {
    if (queue_) queue_->post(std::move(notice));
}

void Notifier::mute() {
    completer_->mute();
    if (!queue_) return;
    const std::lock_guard lock(queue_->mutex);
    queue_->notices.clear();
    queue_->finishing = true;
}

bool Notifier::finish(std::chrono::milliseconds timeout) {
    const bool inside = queue_ && queue_->thread_id == std::this_thread::get_id();
    // A callback of each kind may close the node at the same time, so only one kind waits for the other.
    const bool completed = completer_->finish(!inside, timeout);
    if (!queue_) return completed;
    std::unique_lock lock(queue_->mutex);
    queue_->finishing = true;
    queue_->changed.notify_all();
    if (!inside && !queue_->changed.wait_for(lock, bounded(timeout), [&] { return queue_->finished; })) return false;
    std::thread thread = std::move(queue_->thread);
    lock.unlock();
    if (thread.joinable()) inside ? thread.detach() : thread.join();
    return completed;
}

}  // namespace wipecast::detail
