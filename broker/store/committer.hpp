#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "broker/store/store.hpp"
#include "lib/os/waker.hpp"

namespace wipecast::detail {

/// Writes to the store on a thread of its own, so that a slow disk delays acceptance but never a heartbeat. Whatever
/// gathers during one commit goes in the next. A write that fails is tried again for as long as it takes.
class Committer {
public:
    struct News {
        std::optional<RecoveredLog> recovered{};  ///< A run has begun.
        Position committed = 0;
        std::uint64_t durables_stored = 0;
        std::vector<Diagnostic> diagnostics{};
        std::string trouble{};  ///< Why the last write failed; empty if it worked.
    };

    /// Begins the first run before it returns, or throws Unavailable; a shared store is given none. It wakes `waker`
    /// whenever it has news.
    Committer(std::unique_ptr<Store> store, const std::optional<RunStart>& start, const Waker& waker);
    ~Committer() { stop(); }
    Committer(const Committer&) = delete;
    Committer& operator=(const Committer&) = delete;
    Committer(Committer&&) = delete;
    Committer& operator=(Committer&&) = delete;

    void submit(Commit commit);
    /// Drops what is not yet committed, and any news of the run so far.
    void abandon_run();
    /// Abandons the run, and begins another.
    void begin_run(const RunStart& start);
    [[nodiscard]] std::optional<News> take_news();
    /// Gives what is waiting one more try, and closes the store.
    void stop();

    [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }

private:
    void run();
    void await_work(std::unique_lock<std::mutex>& lock);
    /// Does the next piece of work without the lock. False if it failed.
    bool work(std::unique_lock<std::mutex>& lock);
    void note_trouble(std::string trouble);

    std::unique_ptr<Store> store_;
    bool durable_;
    bool idles_ = true;  ///< The store wants more calls of `idle`.
    const Waker* waker_;
    std::atomic<std::uint64_t> size_bytes_ = 0;

    std::mutex mutex_;  ///< Guards the next seven.
    bool in_run_ = false;
    std::uint64_t abandoned_runs_ = 0;
    std::optional<Commit> waiting_;
    std::optional<RunStart> next_run_;
    News news_;
    std::string trouble_;
    bool stopping_ = false;

    std::atomic<bool> has_news_ = true;
    std::condition_variable wanted_;
    std::thread thread_;
};

}  // namespace wipecast::detail
