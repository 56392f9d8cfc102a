#include "broker/store/committer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "lib/os/thread.hpp"

namespace wipecast::detail {

namespace {

constexpr Millis pause_after_store_error{200};
constexpr Millis pause_between_idle_calls{500};

void merge_commits(std::optional<Commit>& earlier, Commit later) {
    if (earlier) {
        std::ranges::move(later.records, std::back_inserter(earlier->records));
        std::ranges::move(later.failures, std::back_inserter(earlier->failures));
        later.records = std::move(earlier->records);
        later.failures = std::move(earlier->failures);
        later.durables.merge(earlier->durables);
    }
    const std::size_t surplus = later.failures.size() - std::min(later.failures.size(), later.keep_failures);
    later.failures.erase(later.failures.begin(), later.failures.begin() + static_cast<std::ptrdiff_t>(surplus));
    earlier = std::move(later);
}

}  // namespace

Committer::Committer(std::unique_ptr<Store> store, const std::optional<RunStart>& start, const Waker& waker)
    : store_(std::move(store)), durable_(store_->durable()), waker_(&waker) {
    if (start) {
        news_.recovered = store_->begin_run(*start);
        size_bytes_ = store_->size_bytes();
    }
    if (durable_) thread_ = start_thread("wipecast-store", [this] { run(); });
}

void Committer::submit(Commit commit) {
    std::unique_lock lock(mutex_);
    merge_commits(waiting_, std::move(commit));
    if (!durable_) work(lock);
    lock.unlock();
    wanted_.notify_one();
}

void Committer::abandon_run() {
    const std::lock_guard lock(mutex_);
    ++abandoned_runs_;
    in_run_ = false;
    waiting_.reset();
    next_run_.reset();
    news_ = {.diagnostics = std::move(news_.diagnostics)};
    trouble_.clear();
}

void Committer::begin_run(const RunStart& start) {
    abandon_run();
    std::unique_lock lock(mutex_);
    next_run_ = start;
    in_run_ = true;
    if (!durable_) work(lock);
    wanted_.notify_one();
}

std::optional<Committer::News> Committer::take_news() {
    if (!has_news_) return std::nullopt;
    const std::lock_guard lock(mutex_);
    has_news_ = false;
    news_.trouble = trouble_;
    return std::exchange(news_, {});
}

void Committer::stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    wanted_.notify_one();
    if (thread_.joinable()) thread_.join();
    store_.reset();
}

void Committer::run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
        await_work(lock);
        if (stopping_) break;
        const bool worked = work(lock);
        waker_->wake();
        if (!worked) wanted_.wait_for(lock, pause_after_store_error, [&] { return stopping_; });
    }
    if (waiting_ || next_run_) work(lock);
    lock.unlock();
    try {
        store_->end_run();
    } catch (const std::exception& error) {
        lock.lock();
        news_.diagnostics.push_back({Diagnostic::Level::warning, error.what(), Code::store_failed});
        has_news_ = true;
    }
}

void Committer::await_work(std::unique_lock<std::mutex>& lock) {
    const auto is_wanted = [&] { return stopping_ || waiting_ || next_run_; };
    while (idles_ && !wanted_.wait_for(lock, pause_between_idle_calls, is_wanted)) {
        const bool in_run = in_run_;
        lock.unlock();
        idles_ = store_->idle(in_run);
        size_bytes_ = store_->size_bytes();
        lock.lock();
    }
    wanted_.wait(lock, is_wanted);
}

bool Committer::work(std::unique_lock<std::mutex>& lock) {
    const std::uint64_t abandoned_before = abandoned_runs_;
    const std::optional<RunStart> start = next_run_;
    std::optional<Commit> commit = std::exchange(waiting_, std::nullopt);
    std::optional<RecoveredLog> recovered;
    std::string trouble;
    lock.unlock();
    try {
        if (start) {
            recovered = store_->begin_run(*start);
        } else {
            store_->commit(*commit);
        }
        size_bytes_ = store_->size_bytes();
    } catch (const std::exception& error) {
        trouble = error.what();
    }
    lock.lock();
    if (abandoned_runs_ != abandoned_before) return true;
    note_trouble(trouble);
    if (recovered) {
        next_run_.reset();
        news_.recovered = std::move(recovered);
    } else if (trouble.empty()) {
        if (!commit->records.empty()) news_.committed = commit->records.back().position;
        if (!commit->durables.empty()) news_.durables_stored = commit->durables_version;
    } else if (!start) {
        if (waiting_) merge_commits(commit, std::move(*waiting_));
        waiting_ = std::move(commit);
    }
    has_news_ = true;
    return trouble.empty();
}

void Committer::note_trouble(std::string trouble) {
    if (trouble == trouble_) return;
    trouble_ = std::move(trouble);
    news_.diagnostics.push_back(trouble_.empty()
                                    ? Diagnostic{Diagnostic::Level::info, "the store takes writes again"}
                                    : Diagnostic{Diagnostic::Level::error,
                                                 trouble_ + "; announcements wait until it works", Code::store_failed});
}

}  // namespace wipecast::detail
