#include "tools/cli/announce/ticket_window.hpp"

#include <utility>

namespace wipecast::cli {

bool TicketWindow::add(Entry entry) {
    std::unique_lock lock(mutex_);
    ++events_;
    bytes_ += entry.bytes;
    untaken_.push_back(std::move(entry));
    if (untaken_.size() == 1) added_.notify_one();
    released_.wait(lock, [&] { return shut_ || (events_ < max_events && bytes_ < max_bytes); });
    return !shut_;
}

void TicketWindow::finish() {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
    added_.notify_one();
}

bool TicketWindow::take(std::vector<Entry>& entries, std::chrono::milliseconds timeout) {
    entries.clear();
    std::unique_lock lock(mutex_);
    added_.wait_for(lock, timeout, [&] { return finished_ || !untaken_.empty(); });
    entries.swap(untaken_);
    return !finished_ || !entries.empty();
}

void TicketWindow::release(std::size_t events, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    events_ -= events;
    bytes_ -= bytes;
    released_.notify_one();
}

void TicketWindow::shut() {
    const std::scoped_lock lock(mutex_);
    shut_ = true;
    released_.notify_one();
}

}  // namespace wipecast::cli
