#include "node/runtime/notifier.hpp"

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

Notifier::Notifier(const Options& options) {
    if (!options.on_diagnostic && !options.on_failure && !options.on_freshness) return;
    queue_ = std::make_shared<Queue>();
    Options callbacks{
        .on_failure = options.on_failure, .on_freshness = options.on_freshness, .on_diagnostic = options.on_diagnostic};
    queue_->thread = start_thread("wipecast-notify", [queue = queue_, callbacks] { queue->run(callbacks); });
    queue_->thread_id = queue_->thread.get_id();
}

void Notifier::post(Notice notice) {
    if (!queue_) return;
    const std::lock_guard lock(queue_->mutex);
    if (queue_->finishing) return;
    if (queue_->notices.size() == Queue::max_notices) queue_->notices.pop_front();
    queue_->notices.push_back(std::move(notice));
    queue_->changed.notify_all();
}

void Notifier::finish() {
    if (!queue_) return;
    std::unique_lock lock(queue_->mutex);
    queue_->finishing = true;
    queue_->changed.notify_all();
    const bool inside = queue_->thread_id == std::this_thread::get_id();
    if (!inside) queue_->changed.wait(lock, [&] { return queue_->finished; });
    std::thread thread = std::move(queue_->thread);
    lock.unlock();
    if (thread.joinable()) inside ? thread.detach() : thread.join();
}

}  // namespace wipecast::detail
